package audit

import (
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"sitehub/internal/cli"
)

const csvHeading = "time,stream,revision,type,who,site,tool,call,summary,body,class\n"

// newCSVPrinter writes what encoding/csv would, which is several times slower on text as full of quotes as a body.
func newCSVPrinter(out io.Writer) (Printer, error) {
	_, err := io.WriteString(out, csvHeading)
	var line []byte
	return func(r Record) error {
		line = r.Time.AppendFormat(line[:0], time.RFC3339Nano)
		line = appendCell(line, r.Stream)
		line = strconv.AppendInt(append(line, ','), r.Revision, 10)
		for _, text := range [...]string{r.Type, r.Who(), r.Site.Name, r.Tool, r.Call, r.Summary(), string(r.Body), string(r.Class())} {
			line = appendCell(line, text)
		}
		line = append(line, '\n')
		_, err := out.Write(line)
		return err
	}, err
}

// appendCell adds a comma and a cell.
func appendCell(line []byte, text string) []byte {
	cell := cli.Cell(text) // which has no line break
	line = append(line, ',')
	first, _ := utf8.DecodeRuneInString(cell)
	if !strings.Contains(cell, `"`) && !strings.Contains(cell, ",") && !unicode.IsSpace(first) && cell != `\.` {
		return append(line, cell...)
	}
	line = append(line, '"')
	for i := range len(cell) {
		line = append(line, cell[i])
		if cell[i] == '"' {
			line = append(line, '"')
		}
	}
	return append(line, '"')
}
