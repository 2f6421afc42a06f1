// Package command holds what the two binaries share: how they read flags and how they log.
package command

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const exitUsage = 2

// Parse reads args into flags. It reports true, with the exit code, if the command should go no further.
func Parse(flags *pflag.FlagSet, usage string, args []string) (code int, done bool) {
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	err := flags.Parse(args)
	switch {
	case errors.Is(err, pflag.ErrHelp):
		fmt.Printf("%s\nFlags:\n%s", usage, flags.FlagUsages())
		return 0, true
	case err != nil:
		return Misuse(flags, err), true
	}
	return 0, false
}

// Misuse reports a wrong command line, and returns the exit code for it.
func Misuse(flags *pflag.FlagSet, err error) int {
	fmt.Fprintf(os.Stderr, "%s: %v\nRun '%[1]s --help' for usage.\n", flags.Name(), err)
	return exitUsage
}

// LogAsJSON also takes over the loggers of client-go and net/http, so that every line is JSON.
func LogAsJSON() logr.Logger {
	handler := slog.NewJSONHandler(os.Stderr, nil)
	logger := logr.FromSlogHandler(handler)
	slog.SetDefault(slog.New(handler))
	klog.SetLogger(logger)
	log.SetLogger(logger)
	return logger
}
