package audit

import (
	"reflect"
	"testing"

	"sitehub/events"
	"sitehub/internal/rawjson"
)

// nameEachText sets every string in a struct to the path of its field.
func nameEachText(value reflect.Value, path string) {
	switch {
	case value.Kind() == reflect.String && value.CanSet():
		value.SetString(path)
	case value.Kind() == reflect.Struct:
		for i := range value.NumField() {
			nameEachText(value.Field(i), path+"."+value.Type().Field(i).Name)
		}
	}
}

func TestAFinishedCallIsAboutTheSameByEitherReading(t *testing.T) {
	var full events.CallFinished
	nameEachText(reflect.ValueOf(&full).Elem(), "")
	for _, finished := range []events.CallFinished{full, {Call: full.Call}} {
		event := events.Encode(events.ByPerson(full.Person, "token"), finished)
		about, body := readFinished(&event)
		if want := must(rawjson.Decode[About](event.Body)); !reflect.DeepEqual(about, want) {
			t.Errorf("it is about %+v, want %+v", about, want)
		}
		if body == nil || !reflect.DeepEqual(*body, must(event.Decode())) {
			t.Errorf("it reads as %+v", body)
		}
	}
}
