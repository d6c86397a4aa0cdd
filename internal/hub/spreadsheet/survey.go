package spreadsheet

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/xuri/excelize/v2"
)

// A small workbook can unpack to more than a hub has memory for, so it is
// measured, a token at a time, before the library builds anything of it.

const (
	maxUnpackedBytes = 64 << 20
	maxParts         = 1000
	maxElements      = 2_000_000
	// The library holds the parts other than sheets whole, at some hundred bytes for an element.
	maxHeldElements = 1_000_000
	maxCellBytes    = 128 << 10 // Excel's own limit is 32,767 characters.
	maxCellsInRow   = 1024
)

var errTooLarge = errors.New("the workbook is too large once unpacked; save just the sheet of sites, as .xlsx or CSV")

// A span is a merged cell, in its first column.
type span struct{ column, firstRow, lastRow int }

// workbookParts is what a survey notes on its way, since the library's own way to merged cells loads a whole sheet.
type workbookParts struct {
	elements, held int

	relationOf map[string]string // by the name of a sheet
	partOf     map[string]string // the file name of a sheet, by its relation
	merged     map[string][]span // by the file name of a sheet
}

func (w *workbookParts) mergedIn(sheet string) []span { return w.merged[w.partOf[w.relationOf[sheet]]] }

func survey(file []byte) (*workbookParts, error) {
	archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, damaged(err)
	}
	room := uint64(maxUnpackedBytes)
	for _, part := range archive.File {
		// The zip reader fails a part that is longer than it says.
		if part.UncompressedSize64 > room || len(archive.File) > maxParts {
			return nil, errTooLarge
		}
		room -= part.UncompressedSize64
	}

	w := &workbookParts{relationOf: map[string]string{}, partOf: map[string]string{}, merged: map[string][]span{}}
	for _, part := range archive.File {
		err := w.surveyPart(part)
		if errors.Is(err, errTooLarge) {
			return nil, err
		}
		if err != nil && strings.EqualFold(path.Ext(part.Name), ".xml") && !strings.HasPrefix(part.Name, "customXml/") {
			return nil, damaged(fmt.Errorf("%.100s: %w", part.Name, err))
		}
	}
	return w, nil
}

func (w *workbookParts) surveyPart(part *zip.File) error {
	content, err := part.Open()
	if err != nil {
		return err
	}
	defer content.Close()

	isSheet := strings.Contains(part.Name, "worksheets/")
	hasCells := isSheet || strings.Contains(part.Name, "sharedStrings")
	decoder := xml.NewDecoder(content)
	cellsInRow, cellBytes := 0, 0
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		switch t := token.(type) {
		case xml.CharData:
			cellBytes += len(t)
		case xml.StartElement:
			w.elements++
			if !isSheet {
				w.held++
			}
			w.note(part.Name, t)
			switch t.Name.Local {
			case "row":
				cellsInRow = 0
			case "c":
				cellsInRow++
				cellBytes = 0
			case "si":
				cellBytes = 0
			}
		}
		hasOutsizeRow := isSheet && cellsInRow > maxCellsInRow
		hasOutsizeCell := hasCells && cellBytes > maxCellBytes
		if w.elements > maxElements || w.held > maxHeldElements || hasOutsizeRow || hasOutsizeCell {
			return errTooLarge
		}
	}
}

func (w *workbookParts) note(partName string, element xml.StartElement) {
	value := func(name string) string {
		for _, attribute := range element.Attr {
			if attribute.Name.Local == name {
				return attribute.Value
			}
		}
		return ""
	}
	switch file := path.Base(partName); {
	case element.Name.Local == "sheet" && file == "workbook.xml":
		w.relationOf[value("name")] = value("id")
	case element.Name.Local == "Relationship" && file == "workbook.xml.rels":
		w.partOf[value("Id")] = path.Base(value("Target"))
	case element.Name.Local == "mergeCell":
		first, last, _ := strings.Cut(value("ref"), ":")
		column, firstRow, err := excelize.CellNameToCoordinates(first)
		_, lastRow, _ := excelize.CellNameToCoordinates(last) // With none, it spans no row.
		if err == nil {
			w.merged[file] = append(w.merged[file], span{column - 1, firstRow, lastRow})
		}
	}
}
