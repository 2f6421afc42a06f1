// Command webhook serves the admission rules to the API server or, as `webhook check`, applies them to files.
package main

import "os"

func main() {
	if args := os.Args[1:]; len(args) > 0 && args[0] == "check" {
		os.Exit(runCheck(args[1:]))
	}
	os.Exit(runServer(os.Args[1:]))
}
