package cli

import (
	"fmt"
	"unicode/utf8"

	"github.com/alecthomas/kong"
)

// refuseRepeatedFlags returns a UsageError for a flag that takes one value and
// was given several. Kong would keep the last without a word.
func refuseRepeatedFlags(command *kong.Context) error {
	given := map[*kong.Flag]bool{}
	for _, step := range command.Path {
		flag := step.Flag
		if flag == nil || flag.IsCumulative() {
			continue
		}
		if given[flag] {
			return UsageError(fmt.Sprintf("--%s is given more than once, and takes one value", flag.Name))
		}
		given[flag] = true
	}
	return nil
}

// refuseBrokenText returns a UsageError for an argument that is not UTF-8.
// Kong would replace the bytes at fault, and the command would act on other text.
func refuseBrokenText(arguments []string) error {
	for n, argument := range arguments {
		for i, r := range argument {
			if _, size := utf8.DecodeRuneInString(argument[i:]); r == utf8.RuneError && size == 1 {
				return UsageError(fmt.Sprintf("argument %d has the byte 0x%02X, which is not UTF-8", n+1, argument[i]))
			}
		}
	}
	return nil
}
