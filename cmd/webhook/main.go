// Command webhook serves the admission rules to the API server or, as `webhook check`, applies them to files.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/pflag"

	"github.com/valkeyoperator/valkey-operator/internal/check"
)

func main() {
	if args := os.Args[1:]; len(args) > 0 && args[0] == "check" {
		os.Exit(runCheck(args[1:]))
	}
	os.Exit(runServer(os.Args[1:]))
}

// parse reads args into flags. It reports true, with the exit code, if the command should go no further.
func parse(flags *pflag.FlagSet, usage string, args []string) (code int, done bool) {
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	err := flags.Parse(args)
	switch {
	case errors.Is(err, pflag.ErrHelp):
		fmt.Printf("%s\nFlags:\n%s", usage, flags.FlagUsages())
		return 0, true
	case err != nil:
		return misuse(flags, err), true
	}
	return 0, false
}

func misuse(flags *pflag.FlagSet, err error) int {
	fmt.Fprintf(os.Stderr, "%s: %v\nRun '%[1]s --help' for usage.\n", flags.Name(), err)
	return check.ExitUnreadable
}
