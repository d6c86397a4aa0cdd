package siteconfig

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sitehub/internal/rawjson"
)

// Imported is what the file of a desktop client, such as Claude Desktop, Cursor or VS Code, comes to.
type Imported struct {
	Servers map[string]Server
	// Notes say what was left out, and what is still to be done.
	Notes []string
}

// maxImportDepth is far past any real file, and keeps the parser's stack small.
const maxImportDepth = 1000

// Import reads the servers in the JSON of a desktop client, which was saved at the absolute path.
func Import(data []byte, path string) (Imported, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return Imported{}, err
	}
	data = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)) + "\n") // which ends a last comment
	if len(bytes.TrimSpace(data)) == 0 {
		return Imported{}, errors.New("the file is empty")
	}
	if rawjson.Depth(data) > maxImportDepth {
		return Imported{}, fmt.Errorf("the file is nested more than %d deep", maxImportDepth)
	}
	root, err := hujson.Parse(data)
	if err != nil {
		return Imported{}, syntaxError(err)
	}

	im := importer{Imported: Imported{Servers: map[string]Server{}}, data: data, folder: filepath.Dir(path), workspace: workspaceOf(path)}
	im.file(root)
	if len(im.problems) == 0 && len(im.Servers) == 0 {
		return im.Imported, errors.New(`it names no server that is turned on, under "mcpServers" or "servers"`)
	}
	return im.Imported, errors.Join(im.problems...)
}

// syntaxError adds a usual cause that is hard to see in an editor.
func syntaxError(err error) error {
	message := strings.TrimPrefix(err.Error(), "hujson: ")
	switch {
	case strings.ContainsAny(message, "“”‘’"):
		message += "; type plain double quotes"
	case strings.Contains(message, `\u00a0`):
		message += "; that is a no-break space, so type a plain one"
	case strings.Contains(message, "'`'"):
		message += "; remove the Markdown code fence"
	case strings.Contains(message, "invalid literal: \""):
		message, _, _ = strings.Cut(message, "invalid literal") // the text may be a secret
		message += `this text is not valid JSON; write each \ as \\, and keep it on one line`
	}
	return errors.New(message)
}

// workspaceOf returns the project that a file belongs to, or "" if its place does not say.
func workspaceOf(path string) string {
	folder := filepath.Dir(path)
	home, _ := os.UserHomeDir() // without one, no file is the user's own
	switch name := filepath.Base(folder); {
	case (name == ".vscode" || name == ".cursor") && filepath.Dir(folder) != home:
		return filepath.Dir(folder)
	case filepath.Base(path) == ".mcp.json":
		return folder
	}
	return ""
}

type importer struct {
	Imported
	data              []byte
	folder, workspace string
	passedOn          map[string]bool // the variables that stay as text, while arguments are read
	problems          []error
}

const maxImportProblems = 20

func (im *importer) at(v hujson.Value, format string, args ...any) string {
	return fmt.Sprintf("line %d: ", 1+bytes.Count(im.data[:v.StartOffset], []byte("\n"))) + fmt.Sprintf(format, args...)
}

func (im *importer) failf(v hujson.Value, format string, args ...any) {
	if len(im.problems) < maxImportProblems {
		im.problems = append(im.problems, errors.New(im.at(v, format, args...)))
	}
}

func (im *importer) notef(v hujson.Value, format string, args ...any) {
	im.Notes = append(im.Notes, im.at(v, format, args...))
}

// A jsonMember is one of an object's, with its name as text.
type jsonMember struct {
	name  string
	value hujson.Value
}

// members returns those of an object that are not null.
func (im *importer) members(v hujson.Value, what string) (members []jsonMember) {
	object, isObject := v.Value.(*hujson.Object)
	if !isObject {
		im.failf(v, `%s must be an object, such as {"name": …}`, what)
		return nil
	}
	seen := map[string]bool{}
	for _, m := range object.Members {
		name := im.plain(m.Name, "a name")
		if seen[name] {
			im.failf(m.Name, "%q is there twice", name)
		}
		seen[name] = true
		if m.Value.Value.Kind() != 'n' {
			members = append(members, jsonMember{name, m.Value})
		}
	}
	return members
}

func (im *importer) file(root hujson.Value) {
	for _, m := range im.members(root, "the file") {
		switch strings.ToLower(m.name) {
		case "mcpservers", "servers", "mcp.servers":
			for _, entry := range im.members(m.value, m.name) {
				im.server(entry)
			}
		case "mcp": // in the settings.json of VS Code
			im.file(m.value)
		}
	}
}

func (im *importer) server(entry jsonMember) {
	members := im.members(entry.value, fmt.Sprintf("server %q", entry.name))
	if slices.ContainsFunc(members, im.turnsOff) {
		im.notef(entry.value, "server %q is turned off, so it is left out", entry.name)
		return
	}
	var server Server
	var arguments *jsonMember
	for _, m := range members {
		switch strings.ToLower(m.name) {
		case "command":
			server.Command = im.command(m)
		case "args":
			arguments = &m
		case "env":
			server.Env = im.table(m)
		case "envfile":
			server.EnvFile = im.path(m)
		case "cwd":
			server.Dir = im.path(m)
		case "url", "serverurl", "httpurl":
			server.URL = strings.TrimSpace(im.text(m.value, m.name))
		case "headers":
			server.Headers = im.table(m)
		case "type", "transport", "transporttype":
			im.checkTransport(m)
		case "disabledtools", "excludetools":
			server.Tools.LocalOnly = append(server.Tools.LocalOnly, im.texts(m)...)
		case "tools", "includetools", "enabledtools":
			server.Tools.LocalOnly = append(allBut(im.texts(m)), server.Tools.LocalOnly...)
		case "disabled", "enabled":
		default:
			im.notef(m.value, "%q of server %q has no meaning here, and is left out", m.name, entry.name)
		}
	}
	var words []string
	if arguments != nil {
		words = im.arguments(*arguments, server.Env)
	}
	if server.Command != nil {
		server.Command = withoutCmd(append(server.Command, words...))
		server.Dir = cmp.Or(server.Dir, im.workspace, dirFor(server.Command, im.folder))
	}
	im.add(entry, server)
}

func (im *importer) add(entry jsonMember, server Server) {
	if server.Command == nil && (server.Env != nil || server.EnvFile != "" || server.Dir != "") {
		im.notef(entry.value, "server %q has no command, so its env, envFile and cwd are left out", entry.name)
		server = Server{URL: server.URL, Headers: server.Headers, Tools: server.Tools}
	}
	if _, taken := im.Servers[entry.name]; taken {
		im.failf(entry.value, "%q is there twice", entry.name)
	} else if err := server.check(entry.name); err != nil {
		im.failf(entry.value, "%v", err)
	}
	im.Servers[entry.name] = server
}

func (im *importer) turnsOff(m jsonMember) bool {
	name := strings.ToLower(m.name)
	if name != "disabled" && name != "enabled" {
		return false
	}
	value := strings.ToLower(im.plain(m.value, m.name))
	if value != "true" && value != "false" {
		im.failf(m.value, "%s must be true or false", m.name)
	}
	return (value == "true") == (name == "disabled")
}

// checkTransport keeps nothing: a command or URL says enough, since the connector tries both HTTP transports.
func (im *importer) checkTransport(m jsonMember) {
	name := im.plain(m.value, m.name)
	bare := strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(name))
	if !slices.Contains([]string{"stdio", "local", "http", "streamablehttp", "streamable", "sse", "remote"}, bare) {
		im.failf(m.value, "%s must be stdio, http or sse, not %q", m.name, name)
	}
}

func (im *importer) command(m jsonMember) []string {
	if m.value.Value.Kind() == '[' {
		return im.texts(m)
	}
	if program := strings.TrimSpace(im.text(m.value, m.name)); program != "" {
		return []string{program}
	}
	return nil
}

// arguments keeps a ${X} as text where the entry's own env sets X. Claude Desktop
// passes that on, and servers such as mcp-remote expand it themselves.
func (im *importer) arguments(m jsonMember, env map[string]string) []string {
	im.passedOn = map[string]bool{}
	defer clear(im.passedOn)
	for name, value := range env {
		reference := "${" + name + "}"
		im.passedOn[reference] = value != reference
	}
	return im.texts(m)
}

// withoutCmd takes off the "cmd /c" that some clients need on Windows, and that no other system has.
func withoutCmd(command []string) []string {
	if runtime.GOOS != "windows" && len(command) > 2 && strings.EqualFold(command[1], "/c") &&
		strings.TrimSuffix(strings.ToLower(command[0]), ".exe") == "cmd" {
		return command[2:]
	}
	return command
}

// allBut returns the localOnly patterns that offer only the named tools. It lifts no default.
func allBut(names []string) []string {
	if slices.Contains(names, "*") {
		return nil
	}
	patterns := []string{"*"}
	for _, name := range names {
		if !concernsUsers(name) {
			patterns = append(patterns, "!"+name)
		}
	}
	return patterns
}

// dirFor returns folder if a command names files relative to it, so that the
// command still works when the connector is started elsewhere.
func dirFor(command []string, folder string) string {
	for word := range strings.FieldsSeq(strings.Join(command, " ")) {
		if _, err := os.Stat(filepath.Join(folder, word)); err == nil && !filepath.IsAbs(word) {
			return folder
		}
	}
	return ""
}

// path anchors a relative path where the client would, since site.yaml would take it from the site's folder.
func (im *importer) path(m jsonMember) string {
	path := im.text(m.value, m.name)
	if path == "" || filepath.IsAbs(path) || strings.HasPrefix(path, "~") || strings.HasPrefix(path, "${") {
		return path
	}
	return filepath.Join(cmp.Or(im.workspace, im.folder), path)
}

func (im *importer) texts(m jsonMember) (texts []string) {
	list, isList := m.value.Value.(*hujson.Array)
	if !isList {
		im.failf(m.value, `%s must be a list, such as ["one", "two"]`, m.name)
		return nil
	}
	for _, element := range list.Elements {
		texts = append(texts, im.text(element, "each entry of "+m.name))
	}
	return texts
}

// table returns nil for an object with no members.
func (im *importer) table(m jsonMember) (table map[string]string) {
	for _, entry := range im.members(m.value, m.name) {
		if table == nil {
			table = map[string]string{}
		}
		table[entry.name] = im.text(entry.value, entry.name)
	}
	return table
}

// plain returns a string's text, or a number or switch as it is written.
func (im *importer) plain(v hujson.Value, what string) string {
	literal, isLiteral := v.Value.(hujson.Literal)
	switch {
	case !isLiteral || literal.Kind() == 'n':
		im.failf(v, "%s must be a text", what)
		return ""
	case literal.Kind() != '"':
		return string(literal)
	case rawjson.CheckUnicode(rawjson.Value(literal)) != nil:
		im.failf(v, "%s is not Unicode text; save the file as UTF-8", what)
	}
	return literal.String()
}

// text is plain with the editor's own variables replaced. Those of the environment
// stay for the connector to expand, so that no secret is copied into site.yaml.
func (im *importer) text(v hujson.Value, what string) string {
	text := variable.ReplaceAllStringFunc(im.plain(v, what), func(reference string) string {
		if im.passedOn[reference] {
			return "$" + reference
		}
		value, isEditors := im.editorVariable(reference)
		if !isEditors {
			return reference
		}
		if value == "" {
			im.failf(v, "%s has a value only in the editor; write the value in its place", reference)
		}
		return value
	})
	var e expansion
	e.expand(text)
	for _, problem := range e.unknown {
		im.failf(v, "%v", problem)
	}
	for _, problem := range slices.Concat(e.missing, e.unset) {
		im.notef(v, "%v; set it where the connector runs", problem)
	}
	return text
}

// editorVariable knows the predefined variables of VS Code and Cursor. One whose value is not certain has none.
func (im *importer) editorVariable(reference string) (value string, isEditors bool) {
	switch strings.TrimSuffix(strings.TrimPrefix(reference, "${"), "}") {
	case "userHome":
		home, _ := os.UserHomeDir()
		return home, true
	case "pathSeparator", "/":
		return string(filepath.Separator), true
	case "workspaceFolder", "workspaceRoot":
		return im.workspace, true
	case "workspaceFolderBasename":
		_, name := filepath.Split(im.workspace)
		return name, true
	case "cwd", "execPath", "file", "fileBasename", "fileBasenameNoExtension", "fileDirname", "fileDirnameBasename", "fileExtname",
		"fileWorkspaceFolder", "relativeFile", "relativeFileDirname", "lineNumber", "columnNumber", "selectedText", "defaultBuildTask":
		return "", true
	}
	return "", false
}
