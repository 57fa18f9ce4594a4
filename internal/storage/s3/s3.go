// Package s3 is the store for Amazon S3 and the stores that speak its API.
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

// Schemes are those of S3's URLs.
var Schemes = []string{"s3", "s3a", "s3n"}

type bucket struct {
	client *s3.Client
	name   *string
	// region is the bucket's own, once an answer has named it.
	region atomic.Pointer[string]
}

// Open gives the store for a bucket, set up as the AWS CLI would be, and the name of the location in it.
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
		o.HTTPClient, o.Retryer, o.Credentials = httpClient(settings), aws.NopRetryer{}, explained{o.Credentials}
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

// httpClient keeps the certificates of AWS_CA_BUNDLE.
func httpClient(settings aws.Config) *http.Client {
	if own, ok := settings.HTTPClient.(*awshttp.BuildableClient); ok && own.GetTransport().TLSClientConfig.RootCAs != nil {
		return web.ClientTrusting(own.GetTransport().TLSClientConfig.RootCAs)
	}
	return web.Client()
}

// explained keeps a failure to find credentials from looking like a broken connection to the store.
type explained struct{ aws.CredentialsProvider }

type credentialsError struct{ error }

func (e explained) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := e.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		err = credentialsError{fmt.Errorf("no AWS credentials (%v): set AWS_PROFILE, "+
			"or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or run aws sso login", err)}
	}
	return credentials, err
}

// wrongRegion has the codes for a new bucket, for an older region, and for a region that accounts must opt in to.
var wrongRegion = []string{"TemporaryRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException"}

func (b *bucket) inRegion(o *s3.Options) { o.Region = *b.region.Load() }

func (b *bucket) explain(err error) error {
	if missing, ok := errors.AsType[credentialsError](err); ok {
		return missing
	}
	failed, hasResponse := errors.AsType[*awshttp.ResponseError](err)
	said, isAnswer := errors.AsType[smithy.APIError](err)
	switch {
	case !hasResponse || !isAnswer && failed.HTTPStatusCode() < http.StatusMultipleChoices:
		return err
	case !isAnswer: // A gateway's page is not XML.
		return object.Answer(failed.Response.Response, "", "")
	}
	answer := object.Answer(failed.Response.Response, said.ErrorCode(), said.ErrorMessage())
	region := failed.Response.Header.Get("X-Amz-Bucket-Region")
	if region != "" && (answer.Status == http.StatusMovedPermanently || slices.Contains(wrongRegion, answer.Code)) {
		b.region.Store(&region) // The SDK works out the host itself.
		answer.Fault, answer.Detail = object.Passing, "the bucket is in "+region+": set AWS_REGION"
		return answer
	}
	switch answer.Code {
	case "ConditionalRequestConflict", "RequestTimeout", "SlowDown", "InternalError":
		answer.Fault = object.Passing
	case "NoSuchBucket":
		answer.Fault, answer.Detail = object.Rejected, "there is no bucket "+*b.name+": check the URL and AWS_ENDPOINT_URL"
	case "ExpiredToken", "InvalidToken", "TokenRefreshRequired":
		answer.Fault, answer.Detail = object.Denied, "the AWS session has expired: sign in again"
	case "InvalidAccessKeyId", "SignatureDoesNotMatch":
		answer.Detail = "the access key was not accepted: check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
	case "AccessDenied":
		answer.Detail = "access is denied: reading needs s3:ListBucket and s3:GetObject, " +
			"and changing tables also s3:PutObject, s3:DeleteObject and s3:AbortMultipartUpload"
	}
	return answer
}
