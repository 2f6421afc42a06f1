package resources

import (
	"fmt"
	"time"

	"github.com/valkeyoperator/valkey-operator/internal/engine"
)

// hookScript counts in tenths of a second. Not every sleep takes fractions.
const hookScript = `idle=0
while [ $idle -lt %d ]; do
  case $(grep ' myself,' %s) in
    *' myself,master'*' connected '[0-9]*) idle=0 ;;
    *,nodename=%s[,\ ]* | '') break ;;
  esac
  sleep 0.1 2>/dev/null || { sleep 1; idle=$((idle + 9)); }
  idle=$((idle + 1))
done`

// awaitHandover returns a script that holds a deleted pod while its server is a primary with slots. A
// failover or a migration may be about to bring it some, so without slots it still waits for the operator
// to retire the server, or for patience to run out. Kubernetes' own sleep hook cannot be cut short.
func awaitHandover(nodesFile string, patience time.Duration) string {
	return fmt.Sprintf(hookScript, patience/(time.Second/10), nodesFile, engine.RetiredName)
}
