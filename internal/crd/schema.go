// Package crd does to an object what the API server does between receiving it and calling a validating
// webhook: pruning, defaulting and schema validation. It runs the server's own code on the embedded CRDs.
package crd

import (
	"encoding/json"
	"fmt"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	schemavalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/deploy"
)

// Schema is the definition of one kind. It is safe for concurrent use.
type Schema struct {
	// Namespaced is false for the kinds on the menu.
	Namespaced bool

	structural *structuralschema.Structural
	openAPI    *spec.Schema
	validator  schemavalidation.SchemaValidator
}

// Schemas holds each kind's Schema under the kind's name.
type Schemas map[string]*Schema

// Load returns the embedded CRDs, compiled. The result is shared and read-only.
func Load() (Schemas, error) { return loadOnce() }

var loadOnce = sync.OnceValues(load)

func load() (Schemas, error) {
	var list apiextensionsv1.CustomResourceDefinitionList
	if err := json.Unmarshal(deploy.CRDs, &list); err != nil {
		return nil, fmt.Errorf("reading the embedded CRDs: %w", err)
	}
	schemas := Schemas{}
	for _, definition := range list.Items {
		for _, version := range definition.Spec.Versions {
			if version.Name != v1alpha1.GroupVersion.Version {
				continue
			}
			schema, err := compile(version.Schema.OpenAPIV3Schema)
			if err != nil {
				return nil, fmt.Errorf("compiling the schema of %s: %w", definition.Name, err)
			}
			schema.Namespaced = definition.Spec.Scope == apiextensionsv1.NamespaceScoped
			schemas[definition.Spec.Names.Kind] = schema
		}
	}
	return schemas, nil
}

func compile(versioned *apiextensionsv1.JSONSchemaProps) (*Schema, error) {
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(versioned, &props, nil); err != nil {
		return nil, err
	}
	structural, err := structuralschema.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	validator, openAPI, err := schemavalidation.NewSchemaValidator(&props)
	if err != nil {
		return nil, err
	}
	return &Schema{structural: structural, openAPI: openAPI, validator: validator}, nil
}
