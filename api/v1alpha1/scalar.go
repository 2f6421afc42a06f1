package v1alpha1

import (
	"bytes"
	"encoding/json"
)

// Scalar is a string, number or boolean, kept as it was written. The schema leaves it untyped because
// YAML turns an unquoted `yes` or `0.5` into another type than the string that was meant.
//
// +kubebuilder:validation:Type=""
// +kubebuilder:validation:XPreserveUnknownFields
type Scalar struct {
	// Raw is the JSON text.
	Raw []byte `json:"-"`
}

// NewScalar returns text as a string Scalar.
func NewScalar(text string) Scalar {
	raw, _ := json.Marshal(text) // a string always marshals
	return Scalar{Raw: raw}
}

// Text returns a string as it is, a number as it was typed and a boolean as "yes" or "no".
// It reports false for a list, a map or null.
func (s Scalar) Text() (string, bool) {
	if len(s.Raw) == 0 {
		return "", false
	}
	switch s.Raw[0] {
	case '"':
		var text string
		err := json.Unmarshal(s.Raw, &text)
		return text, err == nil
	case 't':
		return "yes", true
	case 'f':
		return "no", true
	case '[', '{', 'n':
		return "", false
	default:
		return string(s.Raw), true
	}
}

// MarshalJSON implements json.Marshaler.
func (s Scalar) MarshalJSON() ([]byte, error) {
	if len(s.Raw) == 0 {
		return []byte("null"), nil
	}
	return s.Raw, nil
}

// UnmarshalJSON implements json.Unmarshaler. It takes any value, so that one bad object cannot break a watch.
func (s *Scalar) UnmarshalJSON(raw []byte) error {
	s.Raw = bytes.Clone(bytes.TrimSpace(raw))
	return nil
}
