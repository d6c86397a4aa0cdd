package rawjson

import (
	"bytes"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// A Decoder reads the tokens of one value. A call needs a dozen, so they are reused.
type Decoder struct {
	jsontext.Decoder
	input bytes.Buffer
}

var decoders = sync.Pool{New: func() any { return new(Decoder) }}

// NewDecoder reads the tokens of data. Release it afterwards.
func NewDecoder(data []byte) *Decoder { return newDecoder(data, verbatim) }

func newDecoder(data []byte, options jsontext.Options) *Decoder {
	d := decoders.Get().(*Decoder)
	d.input = *bytes.NewBuffer(data)
	d.Reset(&d.input, options)
	return d
}

// Release lets go of the data, and ends the use of d.
func (d *Decoder) Release() {
	d.input = bytes.Buffer{}
	d.Reset(&d.input)
	decoders.Put(d)
}
