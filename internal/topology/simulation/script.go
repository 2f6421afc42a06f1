package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/valkeyoperator/valkey-operator/internal/plan"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

// indent marks the lines of a script that Play writes.
const indent = "    "

// player follows a script in a world without jitter.
type player struct {
	*world
	// said holds what the operator did during the current line.
	said  []string
	began instant
	keys  int
}

// Play follows a script, and returns it with what the operator did under each line. A line is a comment or
// one of the commands in commands.go. The error is a *Violation, or a mistake in the script.
func Play(script string) (string, error) {
	p := &player{world: newWorld(rand.New(rand.NewPCG(1, 0)))}
	p.operator.acted = p.note
	var out strings.Builder
	for line := range strings.Lines(script) {
		if strings.HasPrefix(line, indent) {
			continue
		}
		out.WriteString(line)
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(line, "#") {
			continue
		}
		p.said, p.began = nil, p.now
		excused, recorded := p.ledger.excused, p.lastLoss()
		if err := p.do(words[0], words[1:]); err != nil {
			return out.String(), fmt.Errorf("%q: %w", strings.TrimSpace(line), err)
		}
		if lost := p.ledger.excused - excused; lost > 0 {
			p.say("lost beyond prevention: %d writes", lost)
		}
		if loss := p.lastLoss(); loss != recorded {
			p.say("lastDataLoss: %s", loss)
		}
		for _, said := range p.said {
			out.WriteString(indent + said + "\n")
		}
		if p.violation != nil {
			return out.String(), p.violation
		}
	}
	return out.String(), nil
}

func (p *player) lastLoss() string {
	if p.cluster == nil || p.cluster.Status.LastDataLoss == nil {
		return ""
	}
	loss := p.cluster.Status.LastDataLoss
	slots, _ := topology.ParseSlots(loss.Slots) // an unreadable record shows as no slots
	return fmt.Sprintf("%d slots at %s, partial: %t", slots.Count(), loss.Time.Sub(dawn), loss.Partial)
}

func (p *player) say(format string, args ...any) {
	p.said = append(p.said, fmt.Sprintf(format, args...))
}

// note records an action, once if it is repeated. Introductions are too many to read.
func (p *player) note(action topology.Action) {
	text := action.String()
	switch a := action.(type) {
	case topology.Meet, topology.Unseal, topology.Relabel:
		return
	case topology.Forget:
		text = fmt.Sprintf("forget %s", a.ID)
	case topology.Retire:
		if m := p.member(a.Member); m == nil || m.leaving() && m.retiredAt < p.operator.readAt {
			return
		}
	}
	_, creates := action.(plan.Create)
	if creates || !slices.ContainsFunc(p.said, func(said string) bool { return strings.HasSuffix(said, "s  "+text) }) {
		p.say("%4.1fs  %s", (p.operator.readAt - p.began).Seconds(), text)
	}
}

func (p *player) sayStatus() {
	last := p.operator.last.Plan.Topology
	p.say("availability: %s", [...]string{"unknown", "available", "unavailable"}[last.Availability])
	for _, stall := range last.Stalls {
		p.say("stalled: %s: %s", stall.Reason, stall.Message)
	}
	for _, step := range last.Steps {
		p.say("status: %s", step)
	}
}

func (p *player) sayLayout() {
	for _, shard := range p.cluster.Status.Shards {
		var members []string
		for _, name := range append([]string{shard.Primary}, shard.Replicas...) {
			members = append(members, name+"@"+p.member(name).pod.host.name)
		}
		primary := p.member(shard.Primary).pod.server
		p.say("shard %d: %s, %d slots, %d keys", shard.Index, strings.Join(members, " "), primary.self.slots.Count(), primary.keys.count())
	}
}

// set applies words like "shards=3".
func (p *player) set(words []string) error {
	numbers := map[string]func(int){
		"shards":        func(n int) { p.spec.shards = n },
		"replicas":      func(n int) { p.spec.replicas = n },
		"width":         func(n int) { p.width = n },
		"keys":          func(n int) { p.keys = n },
		"key-mib":       func(n int) { p.keyBytes = int64(n) << 20 },
		"maxmemory-mib": func(n int) { p.maxMemory = int64(n) << 20 },
		"failing-jobs":  func(n int) { p.failingJobs = n },
		"crashing-pods": func(n int) { p.crashingPods = n },
	}
	switches := map[string]func(bool){
		"required-spread":  func(on bool) { p.requiredSpread = on },
		"stable-addresses": func(on bool) { p.spec.stable = on },
		"reuse-addresses":  func(on bool) { p.reuseAddresses = on },
		"capacity":         func(on bool) { p.noCapacity = !on },
		"operator-access":  func(on bool) { p.operator.blind = !on },
		"die-at-takeover":  func(on bool) { p.operator.diesAtTakeover = on },
		"other-databases":  func(on bool) { p.otherDatabases = on },
		"eviction":         func(on bool) { p.evicts = on },
		"standalone":       func(on bool) { p.standalone, p.spec.shards = on, 1 },
		"volumes":          func(on bool) { p.durable = on },
		"no-excuses":       func(on bool) { p.gentle = on },
		"writer": func(on bool) {
			if p.ledger.rate = 0; on {
				p.ledger.rate = 0.3
			}
		},
	}
	for _, word := range words {
		name, value, _ := strings.Cut(word, "=")
		number, err := strconv.Atoi(value)
		switch {
		case name == "revision":
			p.spec.revision = value
		case name == "refuse" && (value == "" || slices.Contains(refusables, value)):
			p.refused = value
		case numbers[name] != nil && err == nil:
			numbers[name](number)
		case switches[name] != nil && (value == "on" || value == "off"):
			switches[name](value == "on")
		default:
			return fmt.Errorf("%q must set revision, refuse, a number for one of %v, or on or off for one of %v",
				word, slices.Sorted(maps.Keys(numbers)), slices.Sorted(maps.Keys(switches)))
		}
	}
	p.changed = true
	return nil
}

func (p *player) begin(words []string) error {
	p.climate = climate{hostsPerZone: 2, keyBytes: 1 << 10, notReadyAfter: 40 * time.Second}
	p.spec, p.keys = spec{shards: 3, replicas: 1, revision: "v1"}, 60
	p.addHosts()
	return p.set(words)
}

// until runs up to the end of the pass in which the operator does something that contains text.
func (p *player) until(text string) error {
	for deadline := p.now + timeToSettle; p.now < deadline && p.violation == nil; {
		p.pass()
		if slices.ContainsFunc(p.said, func(said string) bool { return strings.Contains(said, text) }) {
			return nil
		}
		p.tick(busyPause)
	}
	if p.violation != nil {
		return nil
	}
	return fmt.Errorf("that never happens: %s", cmp.Or(strings.Join(p.said, "; "), "there is no action"))
}
