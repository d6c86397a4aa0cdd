// Package version names this build of Sitehub.
package version

// Number is the release that the programs report to people and to each other.
const Number = "0.2.0"
