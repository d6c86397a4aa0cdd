package siteconfig

import (
	_ "embed"
	"encoding/binary"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

//go:embed testdata/mcp.json
var editorFile string

func editorFileWith(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(editorFile) }

func TestAClientsFileIsImportedTheSameHoweverItWasSaved(t *testing.T) {
	want := map[string]Server{
		"café": {
			Command: []string{"node", "till.js", "--data", "${env:TILL_DATA}", "https://example.com//x"}, Dir: "/srv/till",
			Env: map[string]string{"PORT": "8080", "DEBUG": "false", "SHOP": "${SHOP:-unknown}"},
		},
		"doors": {URL: "http://127.0.0.1:3001/sse", Headers: map[string]string{"X-Shop": "east"}},
	}
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+editorFile)))
	for name, text := range map[string]string{
		"as it is":                 editorFile,
		"Claude Desktop or Cursor": editorFileWith(`"servers"`, `"mcpServers"`, `"type": "stdio",`, "", `"type": "sse",`, ""),
		"in settings.json":         `{"editor.fontSize": 12, "mcp": ` + editorFile + `}`,
		"Windows line ends":        editorFileWith("\n", "\r\n"),
		"old Mac line ends":        editorFileWith("\n", "\r"),
		"a byte order mark":        "\ufeff" + editorFile,
		"UTF-16":                   string(wide),
		"a comment at the end":     editorFile + "// the end",
		"other clients' words":     editorFileWith(`"url"`, `"serverUrl"`, `"type": "sse"`, `"transportType": "streamableHttp"`),
		"empty and null members":   editorFileWith(`"type": "sse"`, `"env": {}, "args": [], "cwd": null, "disabled": false`),
	} {
		imported, err := Import([]byte(text), "/elsewhere/mcp.json")
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		written, err := NewFileFor(imported.Servers)
		if got := parse(t, string(written)).Servers; err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAMistakeInAClientsFileIsNamedByItsLine(t *testing.T) {
	for says, text := range map[string]string{
		"the file is empty":                            " \n",
		"it names no server":                           `{"mcpServers": {}}`,
		"line 1: the file must be an object":           `[]`,
		"nested more than 1000 deep":                   strings.Repeat("[", 1<<20),
		"line 8, column":                               editorFileWith(`"node",`, `"node"`),
		`write each \ as \\`:                           editorFileWith("/srv/till", `C:\Users\till`),
		"type plain double quotes":                     editorFileWith(`"node"`, "“node”"),
		"remove the Markdown code fence":               "```json\n" + editorFile + "```",
		"line 5: a name is not Unicode text":           editorFileWith("é", "\xe9"),
		"line 12: ${input:shop} asks an editor's user": editorFileWith("east", "${input:shop}"),
		"line 12: ${config:a.b} is not ${NAME}":        editorFileWith("east", "${SHOP:-${config:a.b}}"),
		"line 9: ${workspaceFolder} has a value only":  editorFileWith("/srv/till", "${workspaceFolder}"),
		`line 12: "café" is there twice`:               editorFileWith("doors", "café"),
		`line 12: type must be stdio, http or sse`:     editorFileWith(`"sse"`, `"ws"`),
		`line 5: server "café" needs either command`:   editorFileWith(`"command"`, `"comand"`),
		`line 12: server "doors": url must start with`: editorFileWith("http://127", "127"),
		"line 12: args must be a list":                 editorFileWith(`"type": "sse"`, `"args": "-y x"`),
		"line 10: PORT must be a text":                 editorFileWith("8080", "[8080]"),
	} {
		if _, err := Import([]byte(text), "/elsewhere/mcp.json"); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestAnImportKeepsWhatTheEntryMeantInItsClient(t *testing.T) {
	t.Setenv("HOME", "/home/shop")
	imported, err := Import([]byte(`{"mcpServers": {
		"paths": {"command": "${workspaceFolder}${/}run", "args": ["${userHome}", "${workspaceFolderBasename}"], "envFile": ".env"},
		"windows": {"command": "cmd", "args": ["/c", "npx", "${env:SITEHUB_TEST_UNSET}"], "cwd": "sub", "autoApprove": ["wipe"]},
		"some": {"url": "http://127.0.0.1", "includeTools": ["read", "list_users", "wipe"], "excludeTools": ["wipe"]},
		"off": {"command": "x", "args": ["${input:never-read}"], "disabled": true},
		"remote": {"command": "mcp-remote", "args": ["Key:${KEY}", "${HOME}"], "env": {"KEY": "k", "HOME": "${HOME}"}}}}`), "/srv/project/.vscode/mcp.json")
	want := map[string]Server{
		"paths":   {Command: []string{"/srv/project/run", "/home/shop", "project"}, Dir: "/srv/project", EnvFile: "/srv/project/.env"},
		"windows": {Command: []string{"npx", "${env:SITEHUB_TEST_UNSET}"}, Dir: "/srv/project/sub"},
		"remote":  {Command: []string{"mcp-remote", "Key:$${KEY}", "${HOME}"}, Dir: "/srv/project", Env: map[string]string{"KEY": "k", "HOME": "${HOME}"}},
		"some":    {URL: "http://127.0.0.1", Tools: ToolRules{LocalOnly: []string{"*", "!read", "!wipe", "wipe"}}},
	}
	notes := []string{
		`line 3: "autoApprove" of server "windows" has no meaning here, and is left out`,
		"line 3: the environment has no ${env:SITEHUB_TEST_UNSET}; set it where the connector runs",
		`line 5: server "off" is turned off, so it is left out`,
	}
	if err != nil || !reflect.DeepEqual(imported.Servers, want) || !slices.Equal(imported.Notes, notes) {
		t.Errorf("got %+v, %v", imported, err)
	}
}
