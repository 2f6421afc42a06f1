// Package live plans what changes on running servers without replacing them: settings, users and
// TLS material. It does no I/O and is handed the time.
package live

import "time"

const (
	// AuditInterval is how often the ACL file is loaded again, to undo a manual ACL SETUSER.
	AuditInterval = 30 * time.Second
	// RetryInterval is how long a server is left alone with something that it refused.
	RetryInterval = time.Minute
	// DeliveryPatience is how long a changed file may take to reach a server before a person is told.
	DeliveryPatience = 30 * time.Second
)

// Target is what should be in force on every server.
type Target struct {
	// Settings are the live settings of an up-to-date server.
	Settings    map[string]string
	ACLRevision string
	// Anonymous is true when the ACL file leaves the default user open.
	Anonymous bool
	// TLSRevision is empty without TLS.
	TLSRevision string
}

// Server is a node whose server runs, or may be about to.
type Server struct {
	Name      string
	Reachable bool
	Primary   bool
	// Outdated is true for a node that is due for replacement or on its way out.
	Outdated bool
	Settings
	Memo Memo
}

// Memo paces the work on one server. It is not stored: losing it only repeats something harmless.
type Memo struct {
	// AuditedAt is when the server last loaded its ACL file with the result on record. It is zero
	// while the outcome of a load is unknown.
	AuditedAt       time.Time
	Delivery        Delivery
	RefusedACL      ACLRefusal
	RefusedSettings SettingsRefusal
}
