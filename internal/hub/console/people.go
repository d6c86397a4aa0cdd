package console

import (
	"sitehub/internal/hub/ledger"
	"sitehub/internal/hub/manage"
	"sitehub/projections"
)

// A profileForm is a person, and the roles that they could be given.
type profileForm struct {
	projections.Person
	Roles []string
}

func roleNames(s *projections.State) (names []string) {
	for _, role := range s.Roles() {
		names = append(names, role.Name)
	}
	return names
}

type peopleView struct {
	list[projections.Person]
	New profileForm
}

func (c *Console) people(v visit) (view peopleView, _ error) {
	var rows []projections.Person
	mentions, role := v.search(), v.field("role")
	c.ledger.View(func(s *projections.State) {
		view.New.Roles = roleNames(s)
		for _, p := range s.People() {
			if (role == "" || role == p.Role) && mentions(p.Name, p.Email, string(p.Console)) {
				rows = append(rows, *p)
			}
		}
	})
	view.list = paged(v, rows)
	return view, nil
}

type personView struct {
	Form        profileForm
	HasPassword bool
	Credentials credentials
}

func (c *Console) person(v visit) (personView, error) { return c.viewPerson(v, v.PathValue("name")) }

type accountView struct {
	personView
	MayChangePassword bool
}

func (c *Console) account(v visit) (accountView, error) {
	view, err := c.viewPerson(v, v.Person.Name)
	return accountView{view, c.Auth.MayChangePassword(v.Person.ID)}, err
}

func (c *Console) viewPerson(v visit, name string) (personView, error) {
	form, err := ledger.Get2(c.ledger, func(s *projections.State) (profileForm, error) {
		if person := s.Person(name); person != nil {
			return profileForm{*person, roleNames(s)}, nil
		}
		return profileForm{}, missing("person", name)
	})
	if err != nil {
		return personView{}, err
	}
	held, err := c.credentialsOf(v, form.Person)
	return personView{form, c.Auth.HasPassword(form.ID), held}, err
}

// personEntry leaves alone what the form does not mention.
func personEntry(v visit, name string) (manage.PersonEntry, error) {
	entry := manage.PersonEntry{Name: name, Role: v.optional("role"), Email: v.optional("email"), Console: v.optional("console")}
	if v.Form.Has("enabled") {
		entry.Enabled = new(v.field("enabled") == "true")
	}
	until, err := v.end()
	entry.Until = until
	return entry, err
}

func (c *Console) addPerson(v visit) (outcome, error) {
	entry, err := personEntry(v, v.field("name"))
	if err != nil {
		return outcome{}, err
	}
	return c.change(v, manage.AddPerson(entry), path("people", v.field("name")))
}

func (c *Console) changePerson(v visit) (outcome, error) {
	name := v.PathValue("name")
	entry, err := personEntry(v, name)
	if err != nil {
		return outcome{}, err
	}
	overwrites := func(s *projections.State) []string {
		person := s.Person(name)
		return v.overwrites(map[string]string{
			"role": person.Role, "console": string(person.Console), "email": person.Email, "until": shownEnd(person.End),
		})
	}
	return c.change(v, manage.ChangePerson(entry), "", overwrites)
}

func (c *Console) removePerson(v visit) (outcome, error) {
	return c.change(v, manage.RemovePerson(v.PathValue("name")), path("people"))
}

func (c *Console) passwordLink(v visit) (outcome, error) {
	link, err := c.Auth.PasswordLink(v.Cause(), v.PathValue("name"))
	return outcome{
		Title: "Password link for " + v.PathValue("name"), Secret: link.URL,
		Detail: "Whoever opens it sets the password. It works once, expires " + relative(link.Expires) + ", and is shown only now.",
	}, err
}
