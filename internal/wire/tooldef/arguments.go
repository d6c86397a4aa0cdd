package tooldef

import (
	"slices"

	"sitehub/internal/rawjson"
)

// WithRealNames undoes the aliases in a call's arguments, but for that of the tool's own site, whose name the hub's
// argument has. One that is also there under its real name stays, for GivenTwice to find.
func (d *Definition) WithRealNames(arguments rawjson.Object) rawjson.Object {
	if len(d.input.realNames) == 0 {
		return arguments
	}
	given := namesIn(arguments)
	arguments = slices.Clone(arguments)
	for i, argument := range arguments {
		name, isAlias := d.input.realNames[argument.Name]
		if isAlias && name != Site && !given[name] {
			arguments[i].Name = name
		}
	}
	return arguments
}

// GivenTwice returns the alias of an argument that a call also has under its real name, or "".
func (d *Definition) GivenTwice(arguments rawjson.Object) string {
	if len(d.input.realNames) == 0 {
		return ""
	}
	given := namesIn(arguments)
	for _, argument := range arguments {
		name, isAlias := d.input.realNames[argument.Name]
		if isAlias && name != Site && given[name] {
			return argument.Name
		}
	}
	return ""
}

// SiteArguments turns the arguments sent to the hub into those that the tool itself takes.
func (d *Definition) SiteArguments(arguments rawjson.Object) rawjson.Object {
	arguments = d.WithRealNames(arguments).Without(Site)
	if !d.OwnTag {
		arguments = arguments.Without(Tag, SiteCursor)
	}
	if d.OwnSite {
		arguments = arguments.Renamed(d.input.aliases[Site], Site)
	}
	return arguments
}

func namesIn(object rawjson.Object) map[string]bool {
	names := make(map[string]bool, len(object))
	for _, member := range object {
		names[member.Name] = true
	}
	return names
}
