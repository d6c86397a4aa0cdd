package spreadsheet

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// readWorkbook returns the one sheet that has the layout's header. Its cells are as the sheet shows them, so 7 shown as 007 is 007.
func readWorkbook(file []byte, layout Layout) (table, error) {
	parts, err := survey(file)
	if err != nil {
		return nil, err
	}
	workbook, err := excelize.OpenReader(bytes.NewReader(file), excelize.Options{
		UnzipSizeLimit:    maxUnpackedBytes,
		UnzipXMLSizeLimit: maxUnpackedBytes, // so that nothing goes to a temporary file
		ShortDatePattern:  "yyyy-mm-dd",
	})
	if err != nil {
		return nil, damaged(err)
	}
	defer workbook.Close()

	reader := sheetReader{workbook: workbook, room: maxUnpackedBytes}
	sheet, err := reader.choose(layout)
	if err != nil {
		return nil, err
	}
	rows, err := reader.read(sheet, maxRows+1)
	if err != nil {
		return nil, err
	}
	if at := rows.header(layout); at >= 0 {
		rows[at+1:].fillDown(parts.mergedIn(sheet))
	}
	return rows, nil
}

func damaged(err error) error {
	return fmt.Errorf("the file is not an .xlsx workbook, or is damaged: %w", err)
}

type sheetReader struct {
	workbook *excelize.File
	room     int // for text and cells, which shared strings and far columns can multiply
}

// choose returns the sheet that the layout names, or else the one that is shown and has its header.
func (r *sheetReader) choose(layout Layout) (string, error) {
	sheets := r.workbook.GetSheetList()
	if len(sheets) == 0 {
		return "", damaged(errors.New("it has no sheets"))
	}
	if wanted := strings.TrimSpace(layout.Sheet); wanted != "" {
		at := slices.IndexFunc(sheets, func(sheet string) bool { return strings.EqualFold(strings.TrimSpace(sheet), wanted) })
		if at < 0 {
			return "", fmt.Errorf("there is no sheet %.100q; the sheets are %.40q", wanted, sheets)
		}
		return sheets[at], nil
	}

	var fitting []string
	for _, sheet := range sheets {
		visible, _ := r.workbook.GetSheetVisible(sheet)
		start, _ := r.read(sheet, headerWithin) // a sheet of something else may be past the limits
		if visible && start.header(layout) >= 0 {
			fitting = append(fitting, sheet)
		}
	}
	if len(fitting) > 1 {
		return "", fmt.Errorf("the sheets %.40q all have the heading %.100q; say which sheet to read", fitting, layout.Label)
	}
	return append(fitting, sheets[0])[0], nil
}

// read returns up to limit rows.
func (r *sheetReader) read(sheet string, limit int) (table, error) {
	source, err := r.workbook.Rows(sheet)
	if err != nil {
		return nil, damaged(err)
	}
	defer source.Close()

	var rows table
	for number := 1; len(rows) < limit && source.Next(); number++ {
		cells, err := source.Columns()
		if err != nil {
			return rows, damaged(err)
		}
		r.room--
		for _, cell := range cells {
			r.room -= 1 + len(cell)
		}
		if r.room < 0 {
			return rows, errTooLarge
		}
		if err := rows.add(number, cells); err != nil {
			return rows, err
		}
	}
	if err := source.Error(); err != nil {
		return rows, damaged(err)
	}
	return rows, nil
}

// fillDown gives a merged cell's value to each row that it spans. The file has it in the first alone.
func (t table) fillDown(merged []span) {
	for _, m := range merged {
		top, found := slices.BinarySearchFunc(t, m.firstRow, func(r row, number int) int { return r.number - number })
		if !found || m.column >= len(t[top].cells) || t[top].cells[m.column] == "" {
			continue
		}
		for i := top + 1; i < len(t) && t[i].number <= m.lastRow; i++ {
			r := &t[i]
			r.cells = append(r.cells, make([]string, max(m.column+1-len(r.cells), 0))...)
			if r.cells[m.column] != "" {
				break
			}
			r.cells[m.column] = t[top].cells[m.column]
		}
	}
}
