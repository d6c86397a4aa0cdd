package spreadsheet

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"
)

const (
	stores = "Store,Town name,Area,Till version,Depot no\nA1,Malmö,North,4.10,007\nA2,Bath,North,,12\n"
	read   = "A1 Malmö [North] map[depot_no:007 till_version:4.10]; A2 Bath [North] map[depot_no:12]; "
)

var layout = Layout{Label: "store", Name: "Town name", Tags: []string{"AREA"}}

func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(stores) }

func described(file []byte, layout Layout) string {
	list, err := Read(file, layout)
	if err != nil {
		return err.Error()
	}
	var text strings.Builder
	for _, site := range list.Sites {
		fmt.Fprintf(&text, "%s %s %v %v; ", site.Label, site.DisplayName, site.Tags, site.Attributes)
	}
	return text.String()
}

func TestACSVFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+edited(",", "\t"))))
	for name, file := range map[string]string{
		"as it is":          stores,
		"semicolons":        edited(",", ";"),
		"UTF-16 with tabs":  string(wide),
		"BOM and CRLF":      "\ufeff" + edited("\n", "\r\n"),
		"CR":                edited("\n", "\r"),
		"a title":           "Our \"best\" stores, May\nStore\n;;\n" + edited(",", ";"),
		"empty rows":        edited("\n", "\n,,,,\n\n"),
		"empty columns":     "," + edited("\nA", ",,\n,A"),
		"other headings":    edited("Store", " STORE ", "Town name", "town_name", "Till version", "\"Till\n Version\""),
		"spaces and quotes": edited(",", ", ", "Bath", `"Bath"`),
		"text as a formula": edited("007", `"=""007"""`),
		"joined to itself":  stores + stores,
	} {
		if got := described([]byte(file), layout); got != read {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestAMistakeNamesItsRowAndCause(t *testing.T) {
	for file, want := range map[string]string{
		"":                                 "the file is empty",
		edited("Store", "Shop"):            `no row has the heading "store"; row 1 has "Shop", "Town name"`,
		edited("Area", "Zone"):             `row 1: there is no column "AREA"`,
		edited("Depot no", "store"):        "row 1: columns A and E both have the heading",
		edited("Depot no", "Till-Version"): "would both be the attribute till_version",
		edited("Depot no", "#"):            `the heading "#" makes no attribute key`,
		edited("A2", ""):                   "row 3: it has no label",
		edited("12", "12,5"):               `row 3: "5" is in column F, which has no heading`,
		edited("007", "#N/A"):              `row 2: the column "Depot no" has the formula error #N/A`,
		edited("Malmö", `"Malmö`):          "line 2: a cell starts with a quote",
		edited("ö", "\xf6"):                "line 2 is not UTF-8",
		stores + "Total,,,,19\n":           "row 4: \"Total\" looks like a row of totals",
		"\xd0\xcf\x11\xe0":                 "save it as .xlsx",
		"PK\x03\x04 and no more":           "damaged",
	} {
		if got := described([]byte(file), layout); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", file, got, want)
		}
	}
}

// workbook has the stores on each of the sheets, as numbers with formats and with a merged cell.
func workbook(t *testing.T, sheets ...string) []byte {
	book := excelize.NewFile()
	for _, sheet := range sheets {
		_, err := book.NewSheet(sheet)
		decimals, _ := book.NewStyle(&excelize.Style{CustomNumFmt: new("0.00")})
		zeros, _ := book.NewStyle(&excelize.Style{CustomNumFmt: new("000")})
		err = errors.Join(err,
			book.SetCellStr(sheet, "A1", "Stores in May"),
			book.SetSheetRow(sheet, "A3", &[]string{"Store", "Town name", "Area", "Till version", "Depot no"}),
			book.SetSheetRow(sheet, "A4", &[]any{"A1", "Malmö", "North", 4.1, 7}),
			book.SetSheetRow(sheet, "A5", &[]any{"A2", "Bath", nil, nil, 12}),
			book.SetCellStyle(sheet, "D4", "D4", decimals),
			book.SetCellStyle(sheet, "E4", "E4", zeros),
			book.MergeCell(sheet, "A1", "E1"),
			book.MergeCell(sheet, "C4", "C5"))
		if err != nil {
			t.Fatal(err)
		}
	}
	file, err := book.WriteToBuffer()
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestAWorkbookIsReadAsItIsShown(t *testing.T) {
	if got := described(workbook(t, "May"), layout); got != read {
		t.Errorf("got %s", got)
	}
	two := workbook(t, "May", "June")
	if got := described(two, layout); !strings.Contains(got, `["May" "June"] all have the heading`) {
		t.Errorf("of two sheets: got %s", got)
	}
	june := layout
	june.Sheet = "june"
	if got := described(two, june); got != read {
		t.Errorf("of a named sheet: got %s", got)
	}
}

func TestAWorkbookThatUnpacksTooLargeIsRefused(t *testing.T) {
	for name, content := range map[string]string{
		"xl/media/image1.png":      strings.Repeat("\x00", maxUnpackedBytes+1),
		"xl/sharedStrings.xml":     "<sst><si><t>" + strings.Repeat("a", maxCellBytes+1) + "</t></si></sst>",
		"xl/worksheets/sheet1.xml": "<row>" + strings.Repeat("<c/>", maxCellsInRow+1) + "</row>",
	} {
		var file bytes.Buffer
		archive := zip.NewWriter(&file)
		part, _ := archive.Create(name)
		_, err := io.WriteString(part, content)
		if err := errors.Join(err, archive.Close()); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(file.Bytes(), layout); !errors.Is(err, errTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzCSV(f *testing.F) {
	f.Add(stores)
	f.Add("\ufeffA title\r\n" + edited(",", ";", "Bath", `"Bath; ""Spa"""`))
	f.Fuzz(func(t *testing.T, file string) {
		if strings.HasPrefix(file, "PK") {
			return // a library reads workbooks
		}
		list, err := Read([]byte(file), layout)
		if err != nil {
			return
		}
		for _, site := range list.Sites {
			if site.Label == "" || strings.ContainsAny(site.Label+site.DisplayName, "\r\n") {
				t.Fatalf("it has the site %+v", site)
			}
		}
	})
}
