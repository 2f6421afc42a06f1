package simulation

import (
	"net/netip"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/valkeyoperator/valkey-operator/api/v1alpha1"
	"github.com/valkeyoperator/valkey-operator/internal/engine"
	"github.com/valkeyoperator/valkey-operator/internal/topology"
)

const (
	gracePeriod  = time.Minute
	hurriedGrace = time.Second
	// lastGrace is what the kubelet allows between SIGTERM and SIGKILL when the hook used all the time.
	lastGrace    = 2 * time.Second
	kubeletDelay = 400 * time.Millisecond
	podStartTime = time.Second
	livenessTime = 90 * time.Second
	// collectionDelay is how long the pods of a fenced host stay in the API.
	collectionDelay = 10 * time.Second

	// A revision with one of these prefixes never runs.
	unpullable = "unpullable"
	crashing   = "crashing"
)

type pod struct {
	member *member
	server *server
	// decidedAt is when the operator read the state from which it made the pod.
	decidedAt instant
	// startAt is when the kubelet starts it, and reportAt when it next tells the API server what it sees.
	startAt, reportAt instant
	// idleSince is when its hook began, or last saw slots.
	idleSince, hookEndedAt instant
	deletedAt, exitedAt    instant
	holdsAddress, sealed   bool
	lastWords              string
	hold                   hold

	podRecord
	// stored is its object, which has meta and what is shown.
	stored       *corev1.Pod
	meta         *metav1.ObjectMeta
	shown        podRecord
	shownHealthy bool
}

// podRecord is what the API server has of a pod.
type podRecord struct {
	host    *host
	phase   topology.PodPhase
	ip      netip.Addr
	problem string
	ready   bool
	killAt  instant
	hurried bool
	role    v1alpha1.NodeRole
}

func (p *pod) String() string    { return p.member.name }
func (p *pod) terminating() bool { return p.killAt != 0 }
func (p *pod) alive() bool       { return p.server != nil && !p.server.ended() }

func (p *pod) healthy() bool {
	return p.ready && p.phase == topology.PodRunning && !p.terminating() && p.host.state == topology.HostReady
}

func runs(revision string) bool {
	return !strings.HasPrefix(revision, unpullable) && !strings.HasPrefix(revision, crashing)
}

func (w *world) addPod(m *member, meta *metav1.ObjectMeta) {
	m.pod = &pod{member: m, meta: meta, podRecord: podRecord{phase: topology.PodPending}, decidedAt: w.operator.decidedAt}
	w.pods, w.changed = append(w.pods, m.pod), true
}

func (w *world) deletePod(p *pod, grace time.Duration) {
	if !p.terminating() {
		p.deletedAt, p.reportAt = w.now, max(p.reportAt, w.now+w.about(kubeletDelay)/4)
	}
	if !p.terminating() || w.now+grace < p.killAt {
		p.killAt, p.hurried, w.changed = w.now+grace, grace <= hurriedGrace, true
	}
}

// forceDelete removes a pod from the API at once. Its server runs on until the kubelet notices.
func (w *world) forceDelete(p *pod) {
	w.deletePod(p, 0)
	w.report(p, topology.PodGone, "")
	if p.alive() {
		w.strike(p.server, "its pod was deleted by force")
	}
}

func (w *world) report(p *pod, phase topology.PodPhase, problem string) {
	if phase < p.phase || phase == p.phase && problem == p.problem {
		return
	}
	if phase >= topology.PodExited && p.exitedAt == 0 {
		p.exitedAt = w.now
	}
	if p.phase, p.problem, w.changed = phase, problem, true; p.role != "" {
		w.reroute()
	}
	if w.tracing {
		w.logf("kubernetes: the pod of %s is %s", p, describePod(p))
	}
}

func (w *world) runPod(p *pod) {
	switch {
	case p.host == nil && p.terminating():
		w.removePod(p)
	case p.host == nil:
		if p.host = w.schedule(p); p.host == nil {
			problem := "no host is available"
			if v := w.volumeOf(p.member.name); v != nil && v.host != nil {
				problem += ": volume node affinity conflict"
			}
			w.report(p, topology.PodPending, problem)
		} else {
			if v := w.volumeOf(p.member.name); v != nil {
				v.host = p.host
			}
			p.startAt = w.now + w.about(podStartTime)
			w.report(p, topology.PodPending, "")
		}
	case p.host.fencedAt != 0:
		if w.now-p.host.fencedAt > collectionDelay {
			w.removePod(p)
		}
	case p.host.managed() && w.now >= p.reportAt:
		w.runKubelet(p)
	}
}

func (w *world) runKubelet(p *pod) {
	switch {
	case p.alive():
		if p.phase == topology.PodPending {
			p.ip = p.server.ip
			w.report(p, topology.PodRunning, "")
		}
		if p.server.frozen && w.now-p.server.frozenAt > livenessTime {
			w.kill(p.server, "its liveness probe failed")
		} else if s := p.server; s.shut && s.shutAt != 0 && w.now-s.shutAt > livenessTime && s.running() && !p.terminating() {
			w.shutDown(s)
		} else if p.terminating() {
			w.stopContainer(p)
		}
	case p.server != nil && p.phase < topology.PodExited:
		p.ip, p.reportAt = p.server.ip, w.now+w.about(kubeletDelay)
		w.report(p, topology.PodExited, "exit code 1")
	case p.terminating():
		w.removePod(p)
	case p.server != nil:
		w.freeAddress(p)
	case w.now < p.startAt:
	case strings.HasPrefix(p.member.revision, unpullable):
		w.report(p, topology.PodPending, "the image cannot be pulled")
	case p.hold.held && w.volumeOf(p.member.name) == nil:
		w.report(p, topology.PodPending, "its claim is not found")
	default:
		w.startContainer(p)
	}
}

func (w *world) startContainer(p *pod) {
	v := w.volumeOf(p.member.name)
	if v != nil && v.server != nil {
		w.restart(p, v)
		return
	}
	if p.server = w.startServer(p.member.name, p.host, w.takeAddress(), p); v != nil {
		v.server = p.server
	}
	w.shardOf[p.server.id()], p.server.sealed = p.member.shard, p.sealed
	p.holdsAddress, p.reportAt = true, w.now+w.about(kubeletDelay)
	if w.crashingPods > 0 || !runs(p.member.revision) {
		w.crashingPods = max(0, w.crashingPods-1)
		w.end(p.server)
	}
}

// stopContainer runs the pre-stop hook, and then sends signals.
func (w *world) stopContainer(p *pod) {
	switch s := p.server; {
	case w.now >= p.killAt+lastGrace:
		w.logf("kubernetes: %s is killed as its grace period ends", p)
		w.end(s)
		w.excuseExit(s)
	case p.hookEndedAt == 0 && w.standalone:
		if !s.shut || p.idleSince == 0 {
			p.idleSince = w.now
		}
		if w.now-p.idleSince >= hookLinger || w.now >= p.killAt {
			p.hookEndedAt = w.now
		}
	case p.hookEndedAt == 0:
		if s.hasSlots() || p.idleSince == 0 {
			p.idleSince = w.now
		}
		if s.markedRetired && !s.hasSlots() || w.now-p.idleSince >= engine.HookPatience || w.now >= p.killAt {
			p.hookEndedAt = w.now
		}
	case s.running():
		w.shutDown(s)
	}
}

func (w *world) freeAddress(p *pod) {
	if p.holdsAddress {
		p.holdsAddress, w.freed = false, append(w.freed, p.server.ip)
	}
}

func (w *world) removePod(p *pod) {
	w.freeAddress(p)
	w.report(p, topology.PodGone, "")
	w.pods = without(w.pods, p)
	w.collectSlices(p)
}
