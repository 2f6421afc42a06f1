package engine

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The ACL file has no quoting, so whatever could be read as its syntax has to be refused. No message here
// repeats the input, which may be a password.

const (
	maxUsername = 128
	maxRuleName = 64
)

// CheckUsername judges the name in a binding.
func CheckUsername(name string) error {
	switch {
	case name == "" || !consistsOf(name, "_-"):
		return errors.New("must consist of letters, digits, '_' and '-'")
	case len(name) > maxUsername:
		return fmt.Errorf("must be at most %d characters", maxUsername)
	case strings.HasPrefix(name, SystemUserPrefix):
		return fmt.Errorf("may not start with %s, which is reserved for the system users", SystemUserPrefix)
	}
	return nil
}

// CheckPasswordHash judges a password's digest.
func CheckPasswordHash(hash string) error {
	switch {
	case isDigest(hash):
		return nil
	case isDigest(strings.TrimPrefix(hash, "#")):
		return errors.New("must be the digest alone: drop the leading '#'")
	case isDigest(lowerASCII(hash)):
		return errors.New("must be in lower case")
	}
	return errors.New(`must be a SHA-256 digest of 64 lower-case hex digits: printf %s "$PASSWORD" | sha256sum`)
}

func isDigest(text string) bool {
	return len(text) == 2*sha256.Size && strings.Trim(text, digits+"abcdef") == ""
}

// CheckRuleName judges the spelling of a category, command or subcommand in a role.
func CheckRuleName(name string) error {
	switch {
	case strings.HasPrefix(name, "@"):
		return errors.New("must be written without the '@'")
	case strings.Contains(name, "|"):
		return errors.New("may not contain '|': put the second part in subcommand")
	case name == "" || !isLetter(rune(name[0])) || !consistsOf(name, "_-"):
		return errors.New("must start with a letter and consist of letters, digits, '_' and '-'")
	case len(name) > maxRuleName:
		return fmt.Errorf("must be at most %d characters", maxRuleName)
	}
	return nil
}

// CheckPattern judges a pattern of keys or channels. Every permission but a binding's first is a selector.
func CheckPattern(pattern string, inSelector bool) error {
	switch {
	case pattern == "":
		return errors.New("may not be empty: '*' matches everything")
	case !utf8.ValidString(pattern):
		return errors.New("must be valid UTF-8")
	case strings.ContainsFunc(pattern, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }):
		return errors.New("may not contain whitespace or control characters: '?' matches any one byte")
	case strings.ContainsAny(pattern, `"'`):
		return errors.New("may not contain quotes: '?' matches any one byte")
	case inSelector && strings.HasSuffix(pattern, ")"):
		return errors.New("may not end in ')' after the first permission, where it closes a selector: write '[)]'")
	}
	return nil
}
