package console

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"sitehub/events"
	"sitehub/internal/audit/summary"
	"sitehub/internal/hub/manage"
	"sitehub/internal/hub/spreadsheet"
	"sitehub/projections"
)

// attributeField starts the name of the field that edits an attribute.
const attributeField = "attribute."

// setAttributes takes the fields of the attributes that changed, and a new one as key and value.
func (c *Console) setAttributes(v visit) (outcome, error) {
	label := v.PathValue("label")
	values := map[string]string{}
	for name := range v.Form {
		if key, isAttribute := strings.CutPrefix(name, attributeField); isAttribute {
			values[key] = v.field(name)
		}
	}
	key, value := v.field("key"), v.field("value")
	if (key == "") != (value == "") {
		return outcome{}, problem(http.StatusBadRequest, "a new attribute needs both a key and a value")
	}
	if key != "" {
		values[key] = value
	}
	overwrites := func(s *projections.State) []string {
		held := map[string]string{}
		for key := range values {
			held[attributeField+key] = s.Site(label).Attributes[key]
		}
		return v.overwrites(held)
	}
	return c.change(v, manage.SetAttributes(label, values), "", overwrites)
}

// siteMember tells an expression in the dashboard's search from part of a name.
var siteMember = regexp.MustCompile(`\bsite\.\w`)

// searchOf returns the dashboard's search as text or as an expression.
func searchOf(v visit) (text, where string) {
	if siteMember.MatchString(v.field("q")) {
		return "", v.field("q")
	}
	return v.field("q"), ""
}

// An attributeColumn is one that the dashboard can show.
type attributeColumn struct {
	Key     string
	Shown   bool
	Toggled string // the parameter columns, with this one added or taken away
}

func attributeColumns(v visit, keys []string) []attributeColumn {
	shown := slices.DeleteFunc(strings.Split(v.field("columns"), ","), func(key string) bool { return !slices.Contains(keys, key) })
	columns := make([]attributeColumn, len(keys))
	for i, key := range keys {
		toggled := slices.DeleteFunc(slices.Clone(shown), func(other string) bool { return other == key })
		isShown := len(toggled) < len(shown)
		if !isShown {
			toggled = append(toggled, key)
		}
		columns[i] = attributeColumn{Key: key, Shown: isShown, Toggled: strings.Join(toggled, ",")}
	}
	return columns
}

// Filter returns the expression for the sites that have a value in the column.
func (c attributeColumn) Filter(value string) string {
	return fmt.Sprintf("site.attributes[%s] == %s", strconv.Quote(c.Key), strconv.Quote(value))
}

const uploadTime = 2 * time.Minute

// readUpload is readForm for a form with a spreadsheet, which it keeps in memory.
func readUpload(w http.ResponseWriter, r *http.Request) error {
	const limit = spreadsheet.MaxBytes + maxForm
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(uploadTime)) // where it is unsupported there is no socket to hold
	r.Body = http.MaxBytesReader(w, r.Body, limit)
	if r.ParseMultipartForm(limit) != nil {
		const message = "the upload has no file, or is damaged, too slow or past the limit of %d MiB"
		return problem(http.StatusBadRequest, message, spreadsheet.MaxBytes>>20)
	}
	_ = connection.SetReadDeadline(time.Time{})
	return nil
}

// importSites shows what a spreadsheet would change, as a question, before it changes anything.
func (c *Console) importSites(v visit) (outcome, error) {
	upload, _, err := v.FormFile("file")
	if err != nil {
		return outcome{}, problem(http.StatusBadRequest, "choose a CSV or .xlsx file")
	}
	defer upload.Close()
	file, err := io.ReadAll(upload)
	if err != nil {
		return outcome{}, err
	}
	layout := spreadsheet.Layout{Sheet: v.field("sheet"), Label: v.field("labelColumn"), Name: v.field("nameColumn")}
	for heading := range strings.Lines(v.field("tagColumns")) {
		if heading = strings.TrimSpace(heading); heading != "" {
			layout.Tags = append(layout.Tags, heading)
		}
	}
	sheet, err := spreadsheet.Read(file, layout)
	if err != nil {
		return outcome{}, problem(http.StatusBadRequest, "%v", err)
	}

	var planned []events.Body
	decide := func(s *projections.State) (_ []events.Body, err error) {
		planned, err = manage.Import(sheet.Sites)(s)
		return planned, err
	}
	return c.change(v, decide, "", func(*projections.State) []string { return previewOf(sheet, planned) })
}

func previewOf(sheet spreadsheet.List, planned []events.Body) []string {
	var lines []string
	for _, column := range sheet.Columns {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("“%s” → %s %s", column.Heading, column.Use, column.Key)))
	}
	var sites, tags int64
	for _, fact := range planned {
		switch fact.(type) {
		case events.SiteRegistered:
			sites++
		case events.TagCreated:
			tags++
		}
	}
	lines = append(lines, "", fmt.Sprintf("%s: %s, %s, %s in all.",
		plural(int64(len(sheet.Sites)), "row"), plural(sites, "new site"), plural(tags, "new tag"), plural(int64(len(planned)), "change")))

	const most = 10
	for _, fact := range planned[:min(len(planned), most)] {
		lines = append(lines, summary.Of(fact))
	}
	if len(planned) > most {
		lines = append(lines, fmt.Sprint("and ", len(planned)-most, " more"))
	}
	return lines
}
