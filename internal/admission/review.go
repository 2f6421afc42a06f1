package admission

import (
	"encoding/json"
	"fmt"
	"net/http"
	"runtime/debug"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// maxReviewBytes has room for a new and an old object of the API server's 3 MiB each.
const maxReviewBytes = 7 << 20

var reviewType = metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"}

// endpoint speaks AdmissionReview v1. controller-runtime's handler does too, but parses each body twice and builds
// a logger for it, which takes longer than the rules do.
type endpoint struct {
	decide   func(*admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse
	stopping func() bool
}

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if e.stopping() {
		// The API server then moves to another replica, and holds no idle connection that could close under a request.
		w.Header().Set("Connection", "close")
	}
	request, err := readRequest(http.MaxBytesReader(w, r.Body, maxReviewBytes))
	if err != nil {
		http.Error(w, fmt.Sprintf("the body must be an AdmissionReview of %s: %v", reviewType.APIVersion, err), http.StatusBadRequest)
		return
	}
	response := e.answer(request)
	response.UID = request.UID
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: reviewType, Response: response}); err != nil {
		log.Log.Error(err, "Cannot send an answer")
	}
}

// answer turns a bug into a refusal that says so, in words and a code that no forced apply acts on.
func (e endpoint) answer(request *admissionv1.AdmissionRequest) (response *admissionv1.AdmissionResponse) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Log.Error(fmt.Errorf("%v", cause), "Panic", "kind", request.Kind.Kind, "name", request.Name, "stack", string(debug.Stack()))
			response = &admissionv1.AdmissionResponse{Result: &metav1.Status{
				Code: http.StatusInternalServerError, Reason: metav1.StatusReasonInternalError, Message: "the webhook hit a bug; its log has the details",
			}}
		}
	}()
	return e.decide(request)
}
