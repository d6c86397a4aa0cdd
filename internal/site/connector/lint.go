package connector

import (
	"slices"
	"strings"

	"sitehub/internal/site/siteconfig"
)

// Lint is what `site check --offline` finds in a settings file.
type Lint struct {
	SettingsHash     string   `json:"settingsHash,omitzero"`
	SettingsProblems []string `json:"settingsProblems,omitempty"`
	Warnings         []string `json:"warnings"`
}

// LintSettings checks a file as a template for other machines. It starts nothing, and a variable need not be set here.
func LintSettings(path string) Lint {
	file := readSettings(path)
	config, err := file.parse()
	if err != nil {
		return Lint{SettingsProblems: strings.Split(err.Error(), "\n")}
	}
	return Lint{
		SettingsHash:     file.hash(),
		SettingsProblems: siteconfig.MalformedVariables(file.text),
		Warnings: slices.Concat(
			config.Warnings(), config.HubSignIn.Shadowed(), config.RuleWarningsWithoutTools(), siteconfig.UnsetVariables(file.text),
		),
	}
}
