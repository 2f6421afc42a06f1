package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ValkeyRole is a reusable set of command permissions.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=valkey
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ValkeyRole struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The permissions.
	Spec ValkeyRoleSpec `json:"spec"`
	// Whether the role can be used.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status MenuStatus `json:"status,omitzero"`
}

// ValkeyRoleSpec applies categories first, then commands, each in the order written.
type ValkeyRoleSpec struct {
	// Command categories to allow or deny.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Categories []CategoryRule `json:"categories,omitempty"`
	// Commands to allow or deny, applied after the categories.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Commands []CommandRule `json:"commands,omitempty"`
}

// Access says whether a rule grants or withdraws.
// +kubebuilder:validation:Enum=allow;deny
type Access string

// The values of Access.
const (
	Allow Access = "allow"
	Deny  Access = "deny"
)

// CategoryRule allows or denies a category of commands.
type CategoryRule struct {
	// The category without its `@`, such as `read`.
	Name string `json:"name"`
	// Whether to allow or deny it.
	Access Access `json:"access"`
}

// CommandRule allows or denies a command or one of its subcommands.
type CommandRule struct {
	// The command, such as `config`.
	Name string `json:"name"`
	// Narrows the rule to one subcommand, such as `get`.
	// +optional
	Subcommand string `json:"subcommand,omitempty"`
	// Whether to allow or deny it.
	Access Access `json:"access"`
}

// ValkeyRoleList is a list of ValkeyRole objects.
//
// +kubebuilder:object:root=true
type ValkeyRoleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ValkeyRole `json:"items"`
}
