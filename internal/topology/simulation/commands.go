package simulation

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
)

// serverCommands take the names of members, as in "kill s0-01 s0-02".
var serverCommands = map[string]func(*player, *server){
	"kill":         func(p *player, s *server) { p.kill(s, "killed") },
	"freeze":       func(p *player, s *server) { p.freeze(s) },
	"thaw":         func(p *player, s *server) { p.thaw(s) },
	"delete-pod":   func(p *player, s *server) { p.deletePod(s.pod, gracePeriod) },
	"force-delete": func(p *player, s *server) { p.forceDelete(s.pod) },
	"delete-node":  func(_ *player, s *server) { s.pod.member.deleted = true },
	"hand-over":    func(p *player, s *server) { p.askForHandOver(s) },
	// The operator began to retire it, and died after its first request.
	"half-retire":    func(_ *player, s *server) { s.pod.member.lifecycle = v1alpha1.LifecycleLeaving },
	"wrong-password": func(p *player, s *server) { p.spoilPassword(s) },
	"never-sync":     func(p *player, s *server) { p.spoilSync(s) },
	"lock-out":       func(_ *player, s *server) { s.lockedOut = true },
	"load-function":  func(_ *player, s *server) { s.libraries++ },
	// CLUSTER DELSLOTSRANGE, on the lowest thousand of its slots.
	"drop-slots": func(_ *player, s *server) { s.unassign(s.self.slots.Lowest(1000)) },
	"strip-node": func(p *player, s *server) { p.stripNode(s) },
	// Its shard loses power, and its files the later half of their keys.
	"tear": func(p *player, s *server) {
		p.damage(s, func(v *volume) {
			v.torn, s.keys = true, s.keys.minus(p.ledger.since(p.ledger.arrivals[len(p.ledger.arrivals)/2]))
		})
	},
	// It runs on, and its files will never load.
	"ruin": func(p *player, s *server) { p.volumeOf(s.name).unreadable = true },
	"evict": func(p *player, s *server) {
		if !p.evict(s.pod) {
			p.say("the budget refuses to evict %s", s)
		}
	},
	// These two last for three seconds.
	"lag-gossip":      func(p *player, s *server) { s.deafUntil = p.now + 3*time.Second },
	"lag-replication": func(p *player, s *server) { s.stalledUntil = p.now + 3*time.Second },
	"meet-stranger":   func(p *player, s *server) { p.merge(s, p.addStranger()) },
	// Every peer meets the server a second time, as when two introductions cross.
	"meet-again": func(p *player, s *server) {
		for _, other := range without(p.servers, s) {
			other.handshakes = append(other.handshakes, handshake{ip: s.ip, until: p.now + other.timeout})
		}
	},
	// The server dies, and another cluster's has its address before the kubelet tells anybody.
	"swap-for-stranger": func(p *player, s *server) {
		p.kill(s, "killed")
		s.pod.holdsAddress = false
		p.addStranger().ip = s.ip
	},
}

// hostCommands take the names of hosts, as in "isolate a1 a2".
var hostCommands = map[string]func(*player, *host){
	"isolate":      func(p *player, h *host) { p.breakHost(h, hostIsolated) },
	"power-off":    func(p *player, h *host) { p.breakHost(h, hostOff) },
	"split":        func(p *player, h *host) { p.breakHost(h, hostSplit) },
	"hide":         func(p *player, h *host) { p.breakHost(h, hostHidden) },
	"stop-kubelet": func(p *player, h *host) { p.breakHost(h, hostUnmanaged) },
	"fence":        func(p *player, h *host) { p.fence(h) },
	"write-off":    func(p *player, h *host) { p.fenceAlive(h) },
	"mend":         func(p *player, h *host) { p.mendHost(h) },
	"cordon":       func(p *player, h *host) { p.cordon(h, true, false) },
	"drain":        func(p *player, h *host) { p.cordon(h, true, true) },
	"uncordon":     func(p *player, h *host) { p.cordon(h, false, false) },
}

// timedCommands take a duration.
var timedCommands = map[string]func(*player, time.Duration){
	"run": func(p *player, duration time.Duration) {
		p.runFor(duration)
		p.sayStatus()
	},
	// The world goes on, and the operator does not look.
	"idle": func(p *player, duration time.Duration) {
		for until := p.now + duration; p.now < until; {
			p.tick(moment)
		}
	},
}

func (p *player) do(command string, words []string) error {
	if command != "until" && command != "settle" && timedCommands[command] == nil {
		p.disturbedAt = p.now
	}
	switch {
	case command == "new" || command == "given":
		return p.start(command == "given", words)
	case p.hosts == nil:
		return errors.New(`a script starts with "new" or "given"`)
	case command == "set":
		return p.set(words)
	case command == "until":
		return p.until(strings.Join(words, " "))
	case command == "restart":
		p.askForRestart()
	case command == "stop-strangers":
		p.stopStrangers()
	case command == "settle":
		if p.settle(); p.violation == nil {
			p.sayLayout()
		}
	default:
		return p.doEach(command, words)
	}
	return nil
}

// start makes a new cluster. One that is given has already formed and holds keys.
func (p *player) start(given bool, words []string) error {
	if err := p.begin(words); err != nil || !given {
		return err
	}
	p.settle()
	p.fill(p.keys)
	// Every server has then heard from every other.
	p.runFor(settledPause)
	p.said = nil
	p.sayLayout()
	return nil
}

func (p *player) doEach(command string, words []string) error {
	if len(words) == 0 {
		return errors.New("there is no such command, or it lacks an argument")
	}
	for _, word := range words {
		m := p.member(word)
		i := slices.IndexFunc(p.hosts, func(h *host) bool { return h.name == word })
		duration, err := time.ParseDuration(word)
		switch {
		case serverCommands[command] != nil && m != nil && m.pod != nil && m.pod.alive():
			serverCommands[command](p, m.pod.server)
		case hostCommands[command] != nil && i >= 0:
			hostCommands[command](p, p.hosts[i])
		case timedCommands[command] != nil && err == nil:
			timedCommands[command](p, duration)
		default:
			return fmt.Errorf("there is no such command, or %q is not a running member, host or duration for it", word)
		}
	}
	return nil
}
