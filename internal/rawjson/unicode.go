package rawjson

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// CheckUnicode returns an error, which says where, if valid JSON has a name or
// string that is not Unicode text. Many programs cannot read such JSON.
func CheckUnicode(value Value) error {
	if len(value) == 0 {
		return nil
	}
	decoder := newDecoder(value, jsontext.AllowDuplicateNames(true))
	defer decoder.Release()
	_, err := decoder.ReadValue()
	mistake, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return err
	}
	what := `half of a surrogate pair, such as \ud83d alone,`
	if rest := value[min(int(mistake.ByteOffset), len(value)):]; len(rest) > 0 && rest[0] != '\\' {
		what = fmt.Sprintf("the byte 0x%02X, which is not UTF-8,", rest[0])
	}
	if mistake.JSONPointer == "" {
		return fmt.Errorf("there is %s in a member's name", what)
	}
	return fmt.Errorf("there is %s at %.100q", what, mistake.JSONPointer)
}
