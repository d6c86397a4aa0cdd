package tooldef

import "sitehub/internal/rawjson"

// SaysIfReadOnly reports whether a definition has a readOnlyHint. A tool without one is taken to write.
func SaysIfReadOnly(definition rawjson.Value) bool {
	members, _ := rawjson.ParseObject(definition)
	return !rawjson.IsAbsent(members.Object("annotations").Get("readOnlyHint"))
}

// ReadOnlyAdvice follows a refusal of a tool that is only taken to write. It has no full stop.
const ReadOnlyAdvice = "Its server does not say whether it only reads; if it does, the site can list it under tools.readOnly in site.yaml"
