package admission

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// lenient takes whatever encoding/json takes.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

var reviewOptions = json.JoinOptions(lenient, json.WithUnmarshalers(json.UnmarshalFromFunc(readObject)))

// readRequest reads an AdmissionReview v1 in one pass. Its objects lose their status and managed fields, which
// no rule reads and which are most of a live object. Parsing those took longer than all the rules.
func readRequest(body io.Reader) (*admissionv1.AdmissionRequest, error) {
	var review admissionv1.AdmissionReview
	if err := json.UnmarshalRead(body, &review, reviewOptions); err != nil {
		return nil, err
	}
	if review.TypeMeta != reviewType || review.Request == nil {
		return nil, errors.New("it has another type, or no request")
	}
	return review.Request, nil
}

func readObject(in *jsontext.Decoder, object *runtime.RawExtension) error {
	if in.PeekKind() == jsontext.KindNull {
		return in.SkipValue()
	}
	var kept bytes.Buffer
	err := copyJudged(jsontext.NewEncoder(&kept, lenient), in, "")
	object.Raw = kept.Bytes()
	return err
}

// copyJudged copies the value at a place in an object, without what no rule reads.
func copyJudged(out *jsontext.Encoder, in *jsontext.Decoder, at jsontext.Pointer) error {
	if at != "" && at != "/metadata" || in.PeekKind() != jsontext.KindBeginObject {
		value, err := in.ReadValue()
		if err != nil {
			return err
		}
		return out.WriteValue(value)
	}
	for {
		token, err := in.ReadToken()
		if err != nil {
			return err
		}
		if token.Kind() != jsontext.KindString {
			if err := out.WriteToken(token); err != nil || token.Kind() == jsontext.KindEndObject {
				return err
			}
			continue
		}
		if member := at.AppendToken(token.String()); member == "/status" || member == "/metadata/managedFields" {
			err = in.SkipValue()
		} else if err = out.WriteToken(token); err == nil {
			err = copyJudged(out, in, member)
		}
		if err != nil {
			return err
		}
	}
}
