package differential

import (
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
)

// slips are tried on every setting.
var slips = []string{"", "?", "yes", "1", "2Gi"}

var byKind = map[engine.Kind][]string{
	engine.Boolean: {"no", "YES", "true", "yes "},
	engine.Integer: {"-1", "30s", "1kb", "010", "+1", "1.0", "1e3", " 1", "99999999999999999999"},
	engine.Octal:   {"700", "8", "1000"},
	engine.Size: {
		"-1", "-2", "10m", "10MB", "2g", "3000Kb", "02000000b", "1.5gb", "10 mb", "1tb", "mb", "10%", "+2mb", "99999999999gb",
	},
	engine.SizeOrPercent: {"0%", "10%", "100%", "101%", "-1%", "1.5%", "010%", "%", "64mb", "-1"},
	engine.Text:          {"two words", "a/b", "quote\"\n"},
}

// byName has good and bad values for each setting with a grammar or a limit of its own.
var byName = map[string][]string{
	"appenddirname":     {"log files", `a\b`, "..", "nodes.conf", strings.Repeat("d", 200)},
	"appendfilename":    {"a log.aof", `a\b`, strings.Repeat("f", 200), strings.Repeat("f", 255)},
	"availability-zone": {"eu-west-1a", "a,b"},
	"client-output-buffer-limit": {
		"normal 0 0 0", "Replica 1gb 256mb 60  pubsub 32m 8m 060", "slave 1g 1g 1", "primary 0 0 0", "normal 0 0", "normal 1Mi 0 0",
		"normal 0 0 -1", "normal 0 0 1s", "normal -1 0 0", "normal mb 0 0", `"normal" 0 0 0`,
	},
	"cluster-databases":                 {"16", "65536", "65537"},
	"dbfilename":                        {"my dump.rdb", `a\b`, ".", "nodes.conf", strings.Repeat("r", 200)},
	"latency-tracking-info-percentiles": {"0 50  99.99 100", "100.1", "-1", "50,99", "p99", "nan", "1e1", " "},
	"loadmodule":                        {"/lib/module.so an argument"},
	"locale-collate":                    {"C", "POSIX", "de_DE.UTF-8", "german"},
	"maxclients":                        {"9", "10", "10000000", "10000001"},
	"notify-keyspace-events":            {"KEA", "Ex", "g$lshzxetmdn", "EX", "K E", "Ka"},
	"oom-score-adj-values":              {"0  200 800", "-2000 0 2000", "0 0 2001", "0 200", "0 200 800 900", "a b c", "+1 02 3"},
	"proc-title-template": {
		"{title} {listen-addr} {server-mode} {config-file} {port} {tls-port} {unixsocket}", "{{literal}", "a}", "{titel}", "{title",
		"x{", "{}", " ", "{server-mode}",
	},
	"replicaof":        {"no one", "NO ONE"},
	"save":             {"3600 1", " 900 1\t300 0 ", "900", "0 1", "1 -1", "1h 1", "+60 01", "60 99999999999", `""`},
	"tls-ciphers":      {"DEFAULT:!MEDIUM", "HIGH:!aNULL", "ECDHE+AESGCM:ECDHE+CHACHA20", "typo:ECDHE-ECDSA-AES128-GCM-SHA256", "DEFAULT@SECLEVEL=2"},
	"tls-ciphersuites": {"TLS_AES_128_GCM_SHA256", "typo:TLS_CHACHA20_POLY1305_SHA256", "TLS_AES_128_CCM_SHA256"},
	"tls-protocols":    {"TLSv1.2", "tlsv1.3", "TLSv1.2  TLSv1.3", "TLSv1 TLSv1.1 TLSv1.2", "TLSv1.2,TLSv1.3", "TLSv1.1"},
}

// candidates returns values for a setting from both sides of every limit that any release sets.
func candidates(name string) []string {
	values := slices.Concat(slips, byName[name])
	for _, release := range engine.Releases() {
		setting, ok := engine.LookupSetting(name, release)
		if !ok {
			continue
		}
		values = slices.Concat(values, []string{setting.Default}, byKind[setting.Kind], setting.Choices)
		if len(setting.Choices) > 0 {
			first, last := setting.Choices[0], setting.Choices[len(setting.Choices)-1]
			values = append(values, strings.ToUpper(first), first+" "+last, last+"s")
		}
		if setting.Max != 0 {
			values = append(values, strconv.FormatInt(setting.Min, 10), strconv.FormatInt(setting.Max, 10),
				strconv.FormatInt(setting.Min-1, 10), new(big.Int).Add(big.NewInt(setting.Max), big.NewInt(1)).String())
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}
