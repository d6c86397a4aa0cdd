package connector

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sitehub/internal/site/siteconfig"
)

// commandFor prepares a server's command as desktop clients do. No shell is involved.
func commandFor(settings siteconfig.Server, siteDir string) (*exec.Cmd, error) {
	dir := inSite(settings.Dir, siteDir)
	if _, err := os.Stat(dir); dir != "" && err != nil {
		return nil, fmt.Errorf("its dir cannot be used: %w", err)
	}
	env, err := environmentFor(settings, siteDir)
	if err != nil {
		return nil, err
	}

	words := slices.Clone(settings.Command)
	program, err := findProgram(words[0], dir, env)
	if line := splitLine(words[0]); err != nil && len(line) > 1 { // Cursor takes a whole command line there
		words = append(line, words[1:]...)
		program, err = findProgram(line[0], dir, env)
		if err != nil { // the hub is told this, and the rest of the line may hold a secret
			err = fmt.Errorf("neither its command's whole first entry nor the first word of that is a program: %w", err)
		}
	}
	if len(words) > 1 && words[0] == "site" && words[1] == "sample" {
		program, err = os.Executable() // wherever this program is installed
	}
	if err != nil {
		return nil, err
	}
	for i, word := range words {
		words[i] = withHome(word)
	}
	return &exec.Cmd{Path: program, Args: words, Dir: dir, Env: env}, nil
}

// inSite takes a relative path from the site's folder. No path stays none.
func inSite(path, siteDir string) string {
	path = withHome(path)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(siteDir, path)
}

// withHome replaces a leading ~ that stands for the user's home folder.
func withHome(word string) string {
	rest, found := strings.CutPrefix(word, "~")
	home, err := os.UserHomeDir()
	if !found || err != nil || rest != "" && !os.IsPathSeparator(rest[0]) {
		return word
	}
	return home + rest
}

// findProgram returns an absolute path. It looks along the server's own PATH before the connector's.
func findProgram(name, dir string, env []string) (string, error) {
	lookAt := func(path string) (string, error) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		path, err := filepath.Abs(path)
		if err != nil {
			return "", err
		}
		return exec.LookPath(path)
	}
	name = withHome(name)
	if filepath.Base(name) != name {
		return lookAt(name)
	}
	for _, folder := range filepath.SplitList(searchPath(env)) {
		// A relative folder could let a caller who writes files choose the program.
		if folder = withHome(folder); filepath.IsAbs(folder) {
			if program, err := lookAt(filepath.Join(folder, name)); err == nil {
				return program, nil
			}
		}
	}
	return exec.LookPath(name)
}

func searchPath(env []string) string {
	for _, entry := range slices.Backward(env) {
		if variableName(entry, runtime.GOOS) == "PATH" {
			_, value, _ := strings.Cut(entry, "=")
			return value
		}
	}
	return ""
}

var (
	quotedText = regexp.MustCompile(`"([^"]*)"|'([^']*)'`)
	wordOfLine = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)
)

// splitLine splits at spaces outside quotes. A backslash is text, as in a Windows path.
func splitLine(line string) []string {
	words := wordOfLine.FindAllString(line, -1)
	for i, word := range words {
		words[i] = quotedText.ReplaceAllString(word, "$1$2")
	}
	return words
}

// minimalEnvironment is what programs need in order to start, on Unix and on Windows. A proxy's URL can hold a password, and is not in it.
var minimalEnvironment = []string{
	"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE", "PROGRAMFILES",
	"SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE", "WINDIR",
}

// variableName returns the name in NAME=value as a system compares it. Windows ignores its case.
func variableName(entry, system string) string {
	name, _, _ := strings.Cut(entry, "=")
	if system == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

func inherits(settings siteconfig.Server, variable string) bool {
	if !settings.InheritsEnv() {
		return slices.Contains(minimalEnvironment, variable)
	}
	return !strings.HasPrefix(variable, "SITE_") // the connector's own can hold an invitation
}

// environmentFor returns the connector's variables, then the envFile's, then env. The last of a name counts.
func environmentFor(settings siteconfig.Server, siteDir string) ([]string, error) {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return !inherits(settings, variableName(entry, runtime.GOOS)) })
	if settings.EnvFile != "" {
		data, err := os.ReadFile(inSite(settings.EnvFile, siteDir))
		if err == nil {
			data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
		}
		if err != nil {
			return nil, fmt.Errorf("its envFile cannot be read: %w", err)
		}
		env = append(env, parseEnvFile(string(data))...)
	}
	for name, value := range settings.Env {
		env = append(env, name+"="+value)
	}
	return env, nil
}

var (
	envLine = regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*` +
		`(?:"((?:\\.|[^"\\])*)"|'([^']*)'|(.*?))(?:[ \t]+#.*)?[ \t]*$`)
	envEscapes = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\"`, `"`)
)

// parseEnvFile reads NAME=value lines. Unlike the usual libraries it expands no $, which is common in passwords.
func parseEnvFile(text string) (env []string) {
	for _, line := range envLine.FindAllStringSubmatch(strings.ReplaceAll(text, "\r\n", "\n"), -1) {
		name, doubleQuoted, singleQuoted, bare := line[1], line[2], line[3], line[4]
		env = append(env, name+"="+envEscapes.Replace(doubleQuoted)+singleQuoted+bare)
	}
	return env
}
