package engine

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

const digits = "0123456789"

var sizeUnits = map[string]int64{
	"": 1, "b": 1,
	"k": 1e3, "kb": 1 << 10,
	"m": 1e6, "mb": 1 << 20,
	"g": 1e9, "gb": 1 << 30,
}

// ParseSize reads a number of bytes as Valkey does: "1024", "10m" (powers of 1000) or "10mb" (powers of 1024).
func ParseSize(text string) (int64, bool) {
	number, unit, ok := splitSize(text)
	if !ok {
		return 0, false
	}
	n, err := strconv.ParseInt(number, 10, 64)
	if err != nil || n > math.MaxInt64/unit {
		return 0, false
	}
	return n * unit, true
}

// splitSize reports false for an unknown unit. The number may be empty or too large.
func splitSize(text string) (number string, unit int64, ok bool) {
	suffix := strings.TrimLeft(text, digits)
	unit, ok = sizeUnits[lowerASCII(suffix)]
	return text[:len(text)-len(suffix)], unit, ok
}

// formatSize writes bytes in the largest unit that loses nothing.
func formatSize(bytes int64) string {
	for _, name := range []string{"gb", "g", "mb", "m", "kb", "k"} {
		if unit := sizeUnits[name]; bytes > 0 && bytes%unit == 0 {
			return strconv.FormatInt(bytes/unit, 10) + name
		}
	}
	return strconv.FormatInt(bytes, 10)
}

var foreignSize = regexp.MustCompile(`^ *(\d{1,19}(?:\.\d{1,9})?) *(?:([kmgt])(ib|i|b)?)? *$`)

// respellSize translates a size as Kubernetes or a person writes it, such as "2Gi" or "1.5 GB", for Valkey.
func respellSize(text string) (string, bool) {
	match := foreignSize.FindStringSubmatch(lowerASCII(text))
	if match == nil {
		return "", false
	}
	bytes, _ := strconv.ParseFloat(match[1], 64) // the syntax has been matched
	if match[2] != "" {
		base := 1024.0
		if match[3] == "" {
			base = 1000
		}
		bytes *= math.Pow(base, float64(strings.Index("kmgt", match[2])+1))
	}
	if bytes >= 1<<53 {
		return "", false
	}
	return formatSize(int64(math.Round(bytes))), true
}

// lowerASCII folds case as the server does. Unicode's rules would turn the Kelvin sign into a "k".
func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, text)
}
