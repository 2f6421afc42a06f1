package engine

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// The checks here refuse values that Valkey parses and then cannot run with, in a pod.

const (
	// The server allocates a table of databases, and walks it before it answers anyone.
	mostDatabases = 1 << 16
	// The operator, each replica and two links to each peer count as clients.
	fewestClients = 10
	// The server finds its limit on open files by counting down from maxclients, and is blocked meanwhile.
	mostClients = 10_000_000
)

func checkFileName(value string) error {
	// The server adds prefixes and suffixes, and the result must fit the file system's 255 bytes.
	const longest = 200
	switch {
	case value == "" || strings.ContainsAny(value, `/\`):
		return errors.New("must be a name, not a path: files are kept in " + DataDir)
	case value == "." || value == ".." || value == path.Base(NodesFile):
		return unfit("must be a name that is not yet taken in " + DataDir)
	case len(value) > longest:
		return unfit(fmt.Sprintf("must be at most %d bytes long", longest))
	}
	return nil
}

func within(low, high int64) func(string) error {
	return func(value string) error {
		if n, _ := parseInteger(value); n < low || n > high {
			return unfit(fmt.Sprintf("must be between %d and %d", low, high))
		}
		return nil
	}
}

// checkZone guards INFO and nodes.conf, which the operator reads and in which the server prints the zone as it is.
func checkZone(value string) error {
	if strings.ContainsFunc(value, func(r rune) bool { return r == ',' || unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return unfit("may not contain whitespace, commas or control characters")
	}
	return nil
}

var localeName = regexp.MustCompile(`^(POSIX|(C|[a-z]{2,3}_[A-Z]{2})(\.[\w-]+)?(@\w+)?)?$`)

func checkLocale(value string) error {
	if !localeName.MatchString(value) {
		return unfit("must be a locale that the image has, such as C or C.UTF-8")
	}
	return nil
}

func withoutRDMA(off string) func(string) error {
	return func(value string) error {
		if value != off {
			return unfit("may not be set: the pods have no RDMA device")
		}
		return nil
	}
}

func checkTLSProtocols(value string) error {
	protocols := words(lowerASCII(value))
	modern := len(protocols) == 0
	for _, protocol := range protocols {
		switch protocol {
		case "tlsv1.2", "tlsv1.3":
			modern = true
		case "tlsv1", "tlsv1.1":
		default:
			return unfit(`must be TLS versions between spaces, such as "TLSv1.2 TLSv1.3"`)
		}
	}
	if !modern {
		return unfit("must include TLSv1.2 or TLSv1.3, which the operator speaks")
	}
	return nil
}

func checkCipherSuites(value string) error {
	spoken := []string{"TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"}
	isSpoken := func(suite string) bool { return slices.Contains(spoken, suite) }
	if value != "" && !slices.ContainsFunc(strings.Split(value, ":"), isSpoken) {
		return unfit("must be a list between colons with one of " + strings.Join(spoken, ", "))
	}
	return nil
}

// cipherTerm matches OpenSSL's names for a usable TLS 1.2 cipher or a family of them.
var cipherTerm = regexp.MustCompile(`^(DEFAULT|ALL|HIGH|FIPS|SUITEB\w+|TLSv1(\.[02])?|SSLv3|[ak]?RSA|a?ECDSA|k?(ECDHE?|EECDH|DHE?|EDH)` +
	`|SHA(1|256|384)?|((ECDHE|DHE)-(RSA|ECDSA)-)?(AES|CHACHA20|ARIA|CAMELLIA)[A-Z0-9-]*)$`)

// checkCiphers catches a list that selects nothing. OpenSSL passes over the entries that it does not know.
func checkCiphers(value string) error {
	isUnknown := func(term string) bool { return !cipherTerm.MatchString(term) }
	selects := func(entry string) bool {
		entry, _, _ = strings.Cut(entry, "@")
		return !slices.ContainsFunc(strings.Split(entry, "+"), isUnknown)
	}
	entries := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(":, ", r) })
	if value != "" && !slices.ContainsFunc(entries, selects) {
		return unfit("must be an OpenSSL cipher list, such as ECDHE+AESGCM:ECDHE+CHACHA20")
	}
	return nil
}
