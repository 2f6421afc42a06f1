//go:build sandbox

package harness

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Watch checks an invariant in the background until stop is called or the test ends. Then it checks once
// more and fails the test with the first violation. The invariant runs on another goroutine.
func (f *Fixture) Watch(what string, invariant Check) (stop func()) {
	done := make(chan struct{})
	verdict := make(chan error, 1)
	go func() {
		for last := false; ; {
			if err := invariant(); err != nil {
				verdict <- fmt.Errorf("at %s: %w", time.Now().Format(clock), err)
				return
			}
			if last {
				verdict <- nil
				return
			}
			select {
			case <-done:
				last = true
			case <-time.After(pollInterval):
			}
		}
	}()
	stop = sync.OnceFunc(func() {
		close(done)
		if !assert.NoError(f.T, <-verdict, what) {
			f.Diagnose()
		}
	})
	f.T.Cleanup(stop)
	return stop
}

// Revision is one state of an object.
type Revision[T client.Object] struct {
	Object T
	// Deleted marks the object's last state, once it is gone.
	Deleted bool
}

// Record follows the objects of kind's type in the fixture's namespace until the test ends. The function
// that it returns gives the objects as they were at first, and then each change in the order it happened.
func Record[T client.Object](f *Fixture, kind T) (history func() []Revision[T]) {
	f.T.Helper()
	var mutex sync.Mutex
	var revisions []Revision[T]
	add := func(item any, deleted bool) {
		if tombstone, ok := item.(toolscache.DeletedFinalStateUnknown); ok {
			item = tombstone.Obj
		}
		if object, ok := item.(T); ok && object.GetNamespace() == f.Namespace {
			mutex.Lock()
			defer mutex.Unlock()
			revisions = append(revisions, Revision[T]{object, deleted})
		}
	}
	informer, err := f.Cache.GetInformer(context.Background(), kind)
	require.NoError(f.T, err)
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { add(item, false) },
		UpdateFunc: func(_, item any) { add(item, false) },
		DeleteFunc: func(item any) { add(item, true) },
	})
	require.NoError(f.T, err)
	f.T.Cleanup(func() { assert.NoError(f.T, informer.RemoveEventHandler(registration)) })
	f.Eventually("the first state of the recorded objects", func() error {
		if !registration.HasSynced() {
			return fmt.Errorf("no %T yet", kind)
		}
		return nil
	})
	return func() []Revision[T] {
		mutex.Lock()
		defer mutex.Unlock()
		return slices.Clone(revisions)
	}
}
