package engine

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// Version is a Valkey version. The zero Version stands for one that is not known.
type Version struct{ Major, Minor, Patch int }

var versionSyntax = regexp.MustCompile(`^[vV]?(\d{1,6})(?:\.(\d{1,6}))?(?:\.(\d{1,6}))?(?:[-+][0-9A-Za-z.+-]+)?$`)

// ParseVersion reads "9", "9.0", "v9.0.3" or "9.1.0-rc1". A missing part is 0 and a suffix is ignored.
func ParseVersion(text string) (Version, bool) {
	match := versionSyntax.FindStringSubmatch(text)
	if match == nil {
		return Version{}, false
	}
	part := func(i int) int {
		n, _ := strconv.Atoi(match[i]) // fails, with 0, only for a missing part
		return n
	}
	return Version{Major: part(1), Minor: part(2), Patch: part(3)}, true
}

// String returns all three parts.
func (v Version) String() string {
	return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch)
}

// Compare returns -1, 0 or 1 as v is older than, equal to or newer than other.
func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.Major, other.Major), cmp.Compare(v.Minor, other.Minor), cmp.Compare(v.Patch, other.Patch))
}

// IsZero reports whether the version is unknown.
func (v Version) IsZero() bool {
	return v == Version{}
}
