package menu

import (
	"regexp"

	"k8s.io/apimachinery/pkg/api/resource"
)

const maxQuantityLength = 64

// The library's time grows with the exponent's value: it would spend minutes on "1e-999999999".
var hugeExponent = regexp.MustCompile(`[eE][-+]?[0-9]{3}`)

// ParseQuantity reads a Kubernetes quantity in bounded time.
func ParseQuantity(text string) (resource.Quantity, bool) {
	if len(text) > maxQuantityLength || hugeExponent.MatchString(text) {
		return resource.Quantity{}, false
	}
	quantity, err := resource.ParseQuantity(text)
	return quantity, err == nil
}
