package main

import (
	"context"
	"crypto/tls"
	"errors"
	"os"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/valkey-io/valkey-go"
)

// The advice for pod addresses includes that for crashes.
var forCrashes, forPods = os.Getenv("ADVICE") != "", os.Getenv("ADVICE") == "pod"

type valkeyGo struct{ valkey.Client }

func connectValkeyGo(address, user, password string, tlsConfig *tls.Config) (client, error) {
	options := valkey.ClientOption{InitAddress: []string{address}, Username: user, Password: password, TLSConfig: tlsConfig}
	if forCrashes {
		options.Dialer.Timeout = 2 * time.Second
	}
	if forPods {
		options.ClusterOption.ShardsRefreshInterval = 2 * time.Second
	}
	client, err := valkey.NewClient(options)
	return valkeyGo{client}, err
}

func (c valkeyGo) set(ctx context.Context, key string) error {
	return c.Do(ctx, c.B().Set().Key(key).Value(key).Build()).Error()
}

func (c valkeyGo) publish(ctx context.Context, channel string) error {
	return c.Do(ctx, c.B().Publish().Channel(channel).Message("news").Build()).Error()
}

func (c valkeyGo) listen(ctx context.Context, channel string, heard func()) error {
	return c.Receive(ctx, c.B().Subscribe().Channel(channel).Build(), func(valkey.PubSubMessage) { heard() })
}

func (c valkeyGo) push(ctx context.Context, list string) error {
	return c.Do(ctx, c.B().Rpush().Key(list).Element("job").Build()).Error()
}

func (c valkeyGo) pop(ctx context.Context, list string) error {
	return c.Do(ctx, c.B().Blpop().Key(list).Timeout(0).Build()).Error()
}

type goRedis struct{ redis.UniversalClient }

func connectGoRedis(address, user, password string, tlsConfig *tls.Config) (client, error) {
	if uri := os.Getenv("URI"); uri != "" {
		options, err := redis.ParseURL(uri)
		if err != nil {
			return nil, err
		}
		return goRedis{redis.NewClient(options)}, nil
	}
	options := &redis.ClusterOptions{Addrs: []string{address}, Username: user, Password: password, TLSConfig: tlsConfig}
	if forCrashes {
		options.DialTimeout = 2 * time.Second
	}
	if forPods {
		options.DialTimeout, options.DialerRetries, options.ClusterStateReloadInterval = 500*time.Millisecond, 1, 2*time.Second
	}
	client := redis.NewClusterClient(options)
	return goRedis{client}, client.Ping(context.Background()).Err()
}

func (c goRedis) set(ctx context.Context, key string) error { return c.Set(ctx, key, key, 0).Err() }

func (c goRedis) publish(ctx context.Context, channel string) error {
	return c.Publish(ctx, channel, "news").Err()
}

func (c goRedis) listen(ctx context.Context, channel string, heard func()) error {
	for range c.Subscribe(ctx, channel).Channel() {
		heard()
	}
	return errors.New("the subscription has ended")
}

func (c goRedis) push(ctx context.Context, list string) error { return c.RPush(ctx, list, "job").Err() }
func (c goRedis) pop(ctx context.Context, list string) error  { return c.BLPop(ctx, 0, list).Err() }
