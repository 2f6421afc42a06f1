package engine

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const outputBufferLimit = "client-output-buffer-limit"

// grammars are the demands that a server's error messages do not spell out, so that no survey can learn them.
// The differential test holds each against real servers.
var grammars = map[string]func(string) error{
	"appenddirname":                     checkFileName,
	"appendfilename":                    checkFileName,
	"availability-zone":                 checkZone,
	outputBufferLimit:                   checkBufferLimits,
	"cluster-databases":                 within(1, mostDatabases),
	"dbfilename":                        checkFileName,
	"latency-tracking-info-percentiles": checkPercentiles,
	"locale-collate":                    checkLocale,
	"maxclients":                        within(fewestClients, mostClients),
	"notify-keyspace-events":            checkKeyspaceEvents,
	"oom-score-adj-values":              checkOOMScores,
	"proc-title-template":               checkTitleTemplate,
	"rdma-bind":                         withoutRDMA(""),
	"rdma-port":                         withoutRDMA("0"),
	"save":                              checkSavePoints,
	"tls-ciphers":                       checkCiphers,
	"tls-ciphersuites":                  checkCipherSuites,
	"tls-protocols":                     checkTLSProtocols,
}

// wordLists are the Text settings whose value is a list. The file splits one at any run of whitespace
// and CONFIG SET at each single space, so they are given to both with single spaces.
var wordLists = []string{
	outputBufferLimit, "latency-tracking-info-percentiles", "oom-score-adj-values", "save", "tls-protocols",
}

func words(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" \t\r\n", r) })
}

// tidy returns a list with single spaces, and any other value as it is.
func tidy(name, value string) string {
	if slices.Contains(wordLists, name) {
		return strings.Join(words(value), " ")
	}
	return value
}

// resplit is the error for a bad list. The file, unlike CONFIG SET, strips quotes and odd spaces inside one.
func resplit(value, message string) error {
	if strings.ContainsAny(value, "\"'\v\f") || value != "" && len(words(value)) == 0 {
		return ambiguous(message)
	}
	return errors.New(message)
}

// checkNumber judges a number within a list. There the server takes any spelling, and lets a large one wrap around.
func checkNumber(word string, low, high int64, list, message string) error {
	n, err := strconv.ParseInt(word, 10, 64)
	switch {
	case errors.Is(err, strconv.ErrRange), err == nil && (n > math.MaxInt32 || n < math.MinInt32):
		return ambiguous(message)
	case err != nil, n < low, n > high:
		return resplit(list, message)
	}
	return nil
}

func checkSavePoints(value string) error {
	const message = `must be pairs of seconds and changes, such as "3600 1 300 100", or "" for no snapshots`
	numbers := words(value)
	if len(numbers)%2 != 0 {
		return resplit(value, message)
	}
	for pair := range slices.Chunk(numbers, 2) {
		if err := checkNumber(pair[0], 1, math.MaxInt32, value, message); err != nil {
			return err
		}
		if err := checkNumber(pair[1], 0, math.MaxInt32, value, message); err != nil {
			return err
		}
	}
	return nil
}

func checkOOMScores(value string) error {
	const message = `must be three numbers between -2000 and 2000, such as "0 200 800"`
	scores := words(value)
	if len(scores) != 3 {
		return resplit(value, message)
	}
	for _, score := range scores {
		if err := checkNumber(score, -2000, 2000, value, message); err != nil {
			return err
		}
	}
	return nil
}

// bufferClasses maps each name of a class of clients to the one that the server prints.
var bufferClasses = map[string]string{"normal": "normal", "replica": "slave", "slave": "slave", "pubsub": "pubsub"}

func checkBufferLimits(value string) error {
	const message = `must be groups of a class (normal, replica or pubsub), two sizes and seconds, such as "pubsub 32mb 8mb 60"`
	fields := words(value)
	if len(fields) == 0 {
		return ambiguous(message)
	}
	if len(fields)%4 != 0 {
		return resplit(value, message)
	}
	for group := range slices.Chunk(fields, 4) {
		if _, ok := bufferClasses[lowerASCII(group[0])]; !ok {
			return resplit(value, message)
		}
		for _, size := range group[1:3] {
			if _, ok := ParseSize(size); ok {
				continue
			}
			if _, _, ok := splitSize(size); ok {
				return ambiguous(message)
			}
			if respelt, ok := respellSize(size); ok {
				return errors.New("must have its sizes in Valkey's units: write " + respelt + " for " + size)
			}
			return resplit(value, message)
		}
		if err := checkNumber(group[3], 0, math.MaxInt32, value, message); err != nil {
			return err
		}
	}
	return nil
}

var plainDecimal = regexp.MustCompile(`^\d{1,20}(\.\d{1,20})?$`)

func checkPercentiles(value string) error {
	const message = `must be numbers between 0 and 100, such as "50 99 99.9"`
	for _, word := range words(value) {
		percentile, err := strconv.ParseFloat(word, 64)
		switch {
		case plainDecimal.MatchString(word) && percentile <= 100:
		case plainDecimal.MatchString(word), err != nil && !strings.ContainsAny(word, digits):
			return resplit(value, message)
		default:
			return ambiguous(message) // C reads more forms of number than anyone means
		}
	}
	return nil
}

func checkKeyspaceEvents(value string) error {
	const classes = "KEAg$lshzxetmdn"
	if strings.Trim(value, classes) != "" {
		return fmt.Errorf("must consist of the letters %s, such as Ex", classes)
	}
	return nil
}

var (
	titleVariables = []string{"title", "listen-addr", "server-mode", "config-file", "port", "tls-port", "unixsocket"}
	// titleMarkup matches an escaped brace, or a variable up to its end or the text's.
	titleMarkup = regexp.MustCompile(`\{\{|\{[^}]*\}?`)
)

func checkTitleTemplate(value string) error {
	for _, markup := range titleMarkup.FindAllString(value, -1) {
		variable, closed := strings.CutSuffix(markup[1:], "}")
		if markup != "{{" && (!closed || !slices.Contains(titleVariables, variable)) {
			return fmt.Errorf("may use only the variables {%s}", strings.Join(titleVariables, "}, {"))
		}
	}
	// These two expand to nothing in a pod, the first of them only while the file is being read.
	rest := strings.NewReplacer("{server-mode}", "", "{unixsocket}", "").Replace(value)
	if strings.Trim(rest, " ") == "" {
		return ambiguous("must give a title that is not blank, such as {title}")
	}
	return nil
}
