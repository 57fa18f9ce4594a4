// Package s3 implements storage.Store for Amazon S3 and compatible stores.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/storage/object"
	"github.com/laketune/laketune/internal/web"
)

// Schemes lists the URL schemes of S3.
var Schemes = []string{"s3", "s3a", "s3n"}

type bucket struct {
	client *s3.Client
	name   *string
	// region is the configured region, until a response names the bucket's actual one.
	region atomic.Pointer[string]
}

// Open returns the store for a bucket, and the location's name in it. It is configured in the same way as the AWS CLI.
func Open(location web.Location) (storage.Store, string, error) {
	if location.User != "" {
		return nil, "", errors.New("an S3 URL is s3://BUCKET/PATH, with credentials in the environment")
	}
	settings, err := config.LoadDefaultConfig(context.Background(), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, "", fmt.Errorf("read the AWS configuration: %w", err)
	}
	b := &bucket{name: &location.Host}
	b.region.Store(new(cmp.Or(settings.Region, "us-east-1")))
	b.client = s3.NewFromConfig(settings, func(o *s3.Options) {
		o.HTTPClient = httpClient(settings)
		o.Retryer = aws.NopRetryer{}
		o.Credentials = explainingProvider{o.Credentials}
		o.UsePathStyle = o.BaseEndpoint != nil
		// Many compatible stores reject the newer checksums and Expect headers.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.ContinueHeaderThresholdBytes = -1
	})
	options := object.Options{
		Location: func(key string) string { return location.Scheme + "://" + location.Host + "/" + web.Escape(key) },
		Resolve: func(other web.Location) (string, bool) {
			return other.Path, slices.Contains(Schemes, other.Scheme) && other.Host == location.Host
		},
	}
	if b.client.Options().BaseEndpoint != nil {
		options.Guard = object.ProveConditionalPut(b)
	}
	return object.New(b, options), options.Name(location.Path), nil
}

// httpClient returns the shared client, or one that trusts the certificates in AWS_CA_BUNDLE if that is set.
func httpClient(settings aws.Config) *http.Client {
	if own, ok := settings.HTTPClient.(*awshttp.BuildableClient); ok && own.GetTransport().TLSClientConfig.RootCAs != nil {
		return web.ClientTrusting(own.GetTransport().TLSClientConfig.RootCAs)
	}
	return web.Client()
}

// explainingProvider marks a failure to find credentials, so that it is not mistaken for a broken connection to the
// store.
type explainingProvider struct{ aws.CredentialsProvider }

type credentialsError struct{ error }

func (e explainingProvider) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := e.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		err = credentialsError{fmt.Errorf("no AWS credentials (%v): set AWS_PROFILE, "+
			"or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or run aws sso login", err)}
	}
	return credentials, err
}

// wrongRegion lists the error codes for a request sent to the wrong region: for a new bucket, an older region, and an
// opt-in region.
var wrongRegion = []string{"TemporaryRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException"}

func (b *bucket) inRegion(o *s3.Options) { o.Region = *b.region.Load() }

func (b *bucket) explain(err error) error {
	if missing, ok := errors.AsType[credentialsError](err); ok {
		return missing
	}
	failed, hasResponse := errors.AsType[*awshttp.ResponseError](err)
	apiErr, isAnswer := errors.AsType[smithy.APIError](err)
	switch {
	case !hasResponse || !isAnswer && failed.HTTPStatusCode() < http.StatusMultipleChoices:
		return err
	case !isAnswer: // A gateway's page is not XML.
		return object.Answer(failed.Response.Response, "", "")
	}
	answer := object.Answer(failed.Response.Response, apiErr.ErrorCode(), apiErr.ErrorMessage())
	region := failed.Response.Header.Get("X-Amz-Bucket-Region")
	if region != "" && (answer.Status == http.StatusMovedPermanently || slices.Contains(wrongRegion, answer.Code)) {
		b.region.Store(&region) // The SDK works out the host itself.
		answer.Fault = object.Transient
		answer.Detail = "the bucket is in " + region + ": set AWS_REGION"
		return answer
	}
	switch answer.Code {
	case "ConditionalRequestConflict", "RequestTimeout", "SlowDown", "InternalError":
		answer.Fault = object.Transient
	case "NoSuchBucket":
		answer.Fault = object.Rejected
		answer.Detail = "there is no bucket " + *b.name + ": check the URL and AWS_ENDPOINT_URL"
	case "ExpiredToken", "InvalidToken", "TokenRefreshRequired":
		answer.Fault = object.Denied
		answer.Detail = "the AWS session has expired: sign in again"
	case "InvalidAccessKeyId", "SignatureDoesNotMatch":
		answer.Detail = "the access key was not accepted: check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
	case "AccessDenied":
		answer.Detail = "access is denied: reading needs s3:ListBucket and s3:GetObject, " +
			"and changing tables also s3:PutObject, s3:DeleteObject and s3:AbortMultipartUpload"
	}
	return answer
}
