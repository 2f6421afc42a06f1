package admission

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func reviewOf(object string) string {
	return `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"7","object":` + object + `,"oldObject":null}}`
}

var judgedParts = map[string]string{
	`{"status":{"a":1},"metadata":{"managedFields":[{}],"name":"x"},"spec":{"shards":3.0}}`: `{"metadata":{"name":"x"},"spec":{"shards":3.0}}`,
	`{"metadata":{"labels":{"status":"a","managedFields":"b"}},"spec":{"status":1}}`:        `{"metadata":{"labels":{"status":"a","managedFields":"b"}},"spec":{"status":1}}`,
	`{"metadata/managedFields":1,"":{"status":2},"metadata":{}}`:                            `{"metadata/managedFields":1,"":{"status":2},"metadata":{}}`,
	`{"metadata":7,"spec":{"shards":99999999999999999999}}`:                                 `{"metadata":7,"spec":{"shards":99999999999999999999}}`,
	`["status"]`: `["status"]`,
	`null`:       ``,
}

func TestOnlyStatusAndManagedFieldsAreLeftOut(t *testing.T) {
	for object, want := range judgedParts {
		request, err := readRequest(strings.NewReader(reviewOf(object)))
		require.NoError(t, err, object)
		assert.Equal(t, want, strings.TrimSpace(string(request.Object.Raw)))
		assert.Nil(t, request.OldObject.Raw)
	}
}

// FuzzReadRequest compares the one-pass reader with decoding everything and then deleting.
func FuzzReadRequest(f *testing.F) {
	for object := range judgedParts {
		f.Add(object)
	}
	f.Fuzz(func(t *testing.T, object string) {
		request, err := readRequest(strings.NewReader(reviewOf(object)))
		if !json.Valid([]byte(object)) || !json.Valid([]byte(reviewOf(object))) {
			assert.True(t, err != nil || json.Valid([]byte(reviewOf(object))), "a malformed review is refused")
			return
		}
		require.NoError(t, err)
		want := decodeExactly(t, []byte(object))
		if fields, ok := want.(map[string]any); ok {
			delete(fields, "status")
			metadata, _ := fields["metadata"].(map[string]any)
			delete(metadata, "managedFields")
		}
		assert.Equal(t, want, decodeExactly(t, request.Object.Raw))
	})
}

func decodeExactly(t *testing.T, raw []byte) (value any) {
	t.Helper()
	if raw != nil {
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber()
		require.NoError(t, decoder.Decode(&value))
	}
	return value
}
