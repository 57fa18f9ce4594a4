// Package fabric calls the REST APIs of Microsoft Fabric and Power BI.
//
// It builds every URL itself and takes only ids from a Location or a continuation, so that a token goes to no other
// host. A request that changes something is repeated only after an answer that says it was not carried out.
package fabric

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/laketune/laketune/internal/auth"
	"github.com/laketune/laketune/internal/web"
)

const (
	fabricHost  = "https://api.fabric.microsoft.com"
	powerBIHost = "https://api.powerbi.com"

	readRetries = 4
	// longestRetryAfter is the longest pause that a service may ask for before the call counts as failed.
	longestRetryAfter = 10 * time.Minute
	// graceTime bounds a call that goes on after an interruption, because giving up would leave work running.
	graceTime = time.Minute
)

// Options adjust a Client.
type Options struct {
	// Endpoint stands in for the hosts of both APIs.
	Endpoint string
	// Pace is the first pause of a back-off, where the service names none. It is half a second unless set.
	Pace time.Duration
}

// Client is safe for concurrent use.
type Client struct {
	fabric, powerBI service
}

// FromEnvironment gives the client that LAKETUNE_FABRIC_ENDPOINT asks for.
func FromEnvironment(signIn azcore.TokenCredential) (*Client, error) {
	endpoint := strings.TrimSpace(os.Getenv("LAKETUNE_FABRIC_ENDPOINT"))
	if endpoint == "" && strings.TrimSpace(os.Getenv("LAKETUNE_ONELAKE_ENDPOINT")) != "" {
		// Fabric's ids and jobs would be those of another OneLake's tables.
		return nil, errors.New("LAKETUNE_ONELAKE_ENDPOINT is set without LAKETUNE_FABRIC_ENDPOINT")
	}
	return New(signIn, Options{Endpoint: endpoint})
}

// New makes no request.
func New(signIn azcore.TokenCredential, options Options) (*Client, error) {
	endpoint, pace := strings.TrimSuffix(options.Endpoint, "/"), cmp.Or(options.Pace, 500*time.Millisecond)
	if err := web.CheckPrivate(cmp.Or(endpoint, fabricHost)); err != nil {
		return nil, err
	}
	open := func(base, scope string) service {
		bearer := runtime.NewBearerTokenPolicy(signIn, []string{scope}, &policy.BearerTokenOptions{InsecureAllowCredentialWithHTTP: true})
		pipeline := runtime.NewPipeline("laketune", "", runtime.PipelineOptions{PerRetry: []policy.Policy{bearer}}, &policy.ClientOptions{
			Transport: web.Client(),
			Retry:     policy.RetryOptions{MaxRetries: readRetries, RetryDelay: pace, MaxRetryDelay: longestRetryAfter},
		})
		return service{base, pipeline, pace}
	}
	return &Client{
		fabric:  open(cmp.Or(endpoint, fabricHost)+"/v1", auth.FabricScope),
		powerBI: open(cmp.Or(endpoint, powerBIHost)+"/v1.0/myorg", auth.PowerBIScope),
	}, nil
}

// service is one of the two APIs.
type service struct {
	base     string
	pipeline runtime.Pipeline
	pace     time.Duration
}

// call is for requests that may be repeated. Either body or reply may be nil.
func (s service) call(ctx context.Context, method, path string, body, reply any) (*http.Response, error) {
	request, err := runtime.NewRequest(ctx, method, s.base+path)
	if err == nil && body != nil {
		err = runtime.MarshalAsJSON(request, body)
	}
	if err != nil {
		return nil, err
	}
	response, err := s.pipeline.Do(request)
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode >= http.StatusMultipleChoices:
		return nil, errorIn(response)
	}
	return response, decode(response, reply)
}

func decode(response *http.Response, reply any) error {
	if reply == nil {
		return nil
	}
	content, err := runtime.Payload(response)
	if err == nil { // Unlike the SDK's own decoding, this does not take an empty answer for one with nothing to say.
		err = json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), reply)
	}
	if err != nil {
		return fmt.Errorf("the answer is not Fabric's: %w", err)
	}
	return nil
}

func (s service) get(ctx context.Context, path string, reply any) error {
	_, err := s.call(ctx, http.MethodGet, path, nil, reply)
	return err
}

// start sends a POST just once. It waits for the answer even if interrupted, since only that can name what to cancel.
func (s service) start(ctx context.Context, path string, body, reply any) (*http.Response, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := gracefully(ctx)
	defer cancel()
	response, err := s.call(policy.WithRetryOptions(ctx, policy.RetryOptions{MaxRetries: -1}), http.MethodPost, path, body, reply)
	if answer, answered := errors.AsType[*Error](err); err == nil || errors.As(err, new(*auth.Error)) ||
		answered && answer.Status < http.StatusInternalServerError && answer.Status != http.StatusRequestTimeout {
		return response, err
	}
	return nil, fmt.Errorf("%w (%s)", ErrOutcomeUnknown, err.Error())
}

// tidy stops or closes something, whether or not the caller was interrupted.
func (s service) tidy(ctx context.Context, method, path string) error {
	ctx, cancel := gracefully(ctx)
	defer cancel()
	_, err := s.call(ctx, method, path, nil, nil)
	if answer, ok := errors.AsType[*Error](err); ok && (answer.Status == http.StatusNotFound || answer.Code == "JobAlreadyCompleted") {
		return nil
	}
	return err
}

func gracefully(ctx context.Context) (context.Context, func()) {
	return context.WithTimeout(context.WithoutCancel(ctx), graceTime)
}
