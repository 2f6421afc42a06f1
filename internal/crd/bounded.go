package crd

import (
	schemavalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// boundedValidator is the API server's validator, made to stop descending once it has MaxFaults faults.
// The library compares each fault with every earlier one, which would take hours on a request full of them.
// It serves one object.
type boundedValidator struct {
	schema *spec.Schema
	// unchanged holds paths that need no look.
	unchanged sets.Set[string]
	faults    int
	gaveUp    bool
}

// Validate implements schemavalidation.SchemaCreateValidator.
func (b *boundedValidator) Validate(value any, _ ...schemavalidation.ValidationOption) *validate.Result {
	return b.at(b.schema, "").Validate(value)
}

func (b *boundedValidator) at(schema *spec.Schema, path string) validate.ValueValidator {
	if b.gaveUp = b.gaveUp || b.faults >= MaxFaults; b.gaveUp || b.unchanged.Has(path) {
		return (*validate.SchemaValidator)(nil) // admits anything
	}
	return countingValidator{validate.NewSchemaValidator(schema, b.schema, path, strfmt.Default, b.descend), b}
}

func (b *boundedValidator) descend(options *validate.SchemaValidatorOptions) {
	options.NewValidatorForField = func(_ string, schema *spec.Schema, _ any, path string, _ strfmt.Registry, _ ...validate.Option) validate.ValueValidator {
		return b.at(schema, path)
	}
	options.NewValidatorForIndex = func(_ int, schema *spec.Schema, _ any, path string, _ strfmt.Registry, _ ...validate.Option) validate.ValueValidator {
		return b.at(schema, path)
	}
}

// countingValidator validates one value and keeps the boundedValidator's count.
type countingValidator struct {
	*validate.SchemaValidator
	bound *boundedValidator
}

// Validate implements validate.ValueValidator.
func (c countingValidator) Validate(value any) *validate.Result {
	before := c.bound.faults
	result := c.SchemaValidator.Validate(value)
	c.bound.faults = before + len(result.Errors) // the result includes what the children have counted
	return result
}
