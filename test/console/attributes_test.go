package console

import (
	"bytes"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"sitehub/test/rig"
)

func (v visitor) upload(status int, file, agreed string) string {
	v.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	part, _ := form.CreateFormFile("file", "stores.csv")
	_, err := io.WriteString(part, file)
	err = errors.Join(err,
		form.WriteField("labelColumn", "store"), form.WriteField("tagColumns", "Area"), form.WriteField("agreed", agreed), form.Close())
	if err != nil {
		v.t.Fatal(err)
	}
	response, err := v.client.Post(v.url+"import", form.FormDataContentType(), &body)
	return v.read(status, response, err)
}

func TestAttributesAreImportedEditedAndSearched(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t)
	v := visit(t, hub, "admin")
	const file = "Store,Area,POS version\nA1,North,4.10\nA2,North,n/a\nA3,North,4.2\n"
	preview := v.upload(http.StatusConflict, file, "")
	rig.Contains(t, preview, "“POS version” → attribute pos_version", "3 rows: 3 new sites, 1 new tag")
	rig.Contains(t, hub.Do("site", "list", "--json"), "[]")
	v.upload(ok, file, between(preview, `data-agreement="`, `"`)[0])

	v.post(ok, "sites/a1/attributes", "key", "note", "value", "<b>")
	rig.Contains(t, v.get("sites/a1"), `name="attribute.note" value="&lt;b&gt;"`)

	found := v.get("sites?columns=pos_version&q=" + url.QueryEscape(`version(site.attributes.pos_version) > version("4.2")`))
	rig.Contains(t, found, `id="site-a1"`, ">4.10</a>", "no value at 1 of the sites")
	if strings.Contains(found, `id="site-a3"`) {
		t.Error("the search found a site on 4.2")
	}
	rig.Contains(t, v.get("sites?q="+url.QueryEscape(`site.label = "a1"`)), "write == to compare")
}
