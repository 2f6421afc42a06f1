package engine

import (
	"slices"
	"strings"
)

const (
	ownsUsers     = "the operator manages users; use acl bindings"
	ownsProcess   = "the kubelet runs and watches the server"
	ownsAddresses = "servers must be known by their pods' own addresses and ports"
	ownsTLS       = "the operator manages certificates; use the cluster's tls"
)

// undermining holds why each setting must stay at its default. A final "*" stands for any ending.
var undermining = map[string]string{
	"requirepass":                     ownsUsers,
	"user":                            ownsUsers,
	"include":                         "another file could override any setting unseen; list the settings here",
	"rename-command":                  "the operator and replicas need commands by their names; deny them in a ValkeyRole",
	"replicaof":                       "the operator assigns replicas; use replicasPerShard",
	"import-mode":                     "it stops expiry and eviction on primaries",
	"daemonize":                       ownsProcess,
	"supervised":                      ownsProcess,
	"pidfile":                         ownsProcess,
	"logfile":                         "the log must reach the container's output, where the operator reads why a server stopped",
	"cluster-port":                    ownsAddresses,
	"cluster-announce-*":              ownsAddresses,
	"replica-announce*":               ownsAddresses,
	"bind-source-addr":                ownsAddresses,
	"unixsocket*":                     "servers are reached through the pod's network only",
	"cluster-replica-no-failover":     "replicas must be able to take over from a failed primary",
	"cluster-replica-validity-factor": "0 lets an empty replica win an election and wipe its shard",
	"replica-read-only":               "writes to a replica are lost at its next sync",
	"shutdown-on-sig*":                "the operator decides how a server hands over when it stops",
	"tls-client-cert-file":            ownsTLS,
	"tls-client-key-file":             ownsTLS,
}

// Undermines returns why a setting's value would work against the operator. A forced setting never does,
// since its value does not count.
func Undermines(name, value string) (reason string, ok bool) {
	name = CanonicalName(name)
	reason, ok = underminingReason(name)
	if !ok || IsForced(name) || isHarmless(name, value) {
		return "", false
	}
	return reason, true
}

func underminingReason(name string) (string, bool) {
	if reason, ok := undermining[name]; ok {
		return reason, true
	}
	for pattern, reason := range undermining {
		if prefix, ok := strings.CutSuffix(pattern, "*"); ok && strings.HasPrefix(name, prefix) {
			return reason, true
		}
	}
	return "", false
}

func isHarmless(name, value string) bool {
	switch name {
	case "cluster-replica-validity-factor":
		return value != "0"
	case "replicaof":
		// The server prints its default as "", but takes only this for it.
		return lowerASCII(value) == "no one"
	}
	setting, known := LookupSetting(name, Version{})
	return known && setting.Kind != Directive && SameValue(name, value, setting.Default)
}

// Caveat returns the risk in a value that is admitted: a need that admission cannot check, or a fault of Valkey's.
func Caveat(name, value string) (risk string, ok bool) {
	switch name = CanonicalName(name); {
	case name == "cluster-databases" && value != "1":
		return "shards cannot change while there are keys outside database 0", true
	case name == "locale-collate" && !slices.Contains([]string{"", "C", "POSIX", "C.UTF-8", "C.utf8"}, value):
		return "the server stops unless the image has this locale", true
	case (name == "tls-dh-params-file" || name == "tls-ca-cert-dir") && value != "":
		return "a server with TLS stops unless the image has this path", true
	case (name == "mptcp" || name == "repl-mptcp") && SameValue(name, value, "yes"):
		return "the server stops unless its build and the node's kernel have Multipath TCP", true
	}
	return "", false
}
