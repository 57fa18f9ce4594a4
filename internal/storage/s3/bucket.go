package s3

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/storage/object"
)

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (b *bucket) Get(ctx context.Context, key string, offset, length int64) (object.Body, error) {
	input := &s3.GetObjectInput{Bucket: b.name, Key: &key, Range: optional(object.Range(offset, length))}
	got, err := b.client.GetObject(ctx, input, b.inRegion)
	if err != nil {
		return object.Body{}, b.explain(err)
	}
	length = *cmp.Or(got.ContentLength, new(int64(-1)))
	return object.Body{ReadCloser: got.Body, Length: length, ContentRange: aws.ToString(got.ContentRange)}, nil
}

func (b *bucket) List(ctx context.Context, prefix, from, token string) (page object.Page, err error) {
	got, err := b.client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{
		Bucket: b.name, Prefix: &prefix, Delimiter: new("/"), StartAfter: optional(from), ContinuationToken: optional(token),
		EncodingType: types.EncodingTypeUrl, // XML cannot carry every key.
	}, b.inRegion)
	if err != nil {
		return page, b.explain(err)
	}
	switch {
	case got.Name == nil && got.IsTruncated == nil:
		return page, object.ErrNoListing
	case aws.ToBool(got.IsTruncated) && aws.ToString(got.NextContinuationToken) == "":
		return page, errors.New("the listing has no token for its next page: the server must support ListObjectsV2")
	}
	nameOf := func(key *string) string {
		text := aws.ToString(key)
		if decoded, err := url.QueryUnescape(text); err == nil && got.EncodingType == types.EncodingTypeUrl {
			text = decoded
		}
		return strings.TrimSuffix(strings.TrimPrefix(text, prefix), "/")
	}
	for _, folder := range got.CommonPrefixes {
		page.Entries = append(page.Entries, storage.Entry{Name: nameOf(folder.Prefix), Kind: storage.KindFolder})
	}
	for _, found := range got.Contents {
		page.Entries = append(page.Entries,
			storage.Entry{Name: nameOf(found.Key), Size: aws.ToInt64(found.Size), Modified: aws.ToTime(found.LastModified)})
	}
	page.Next = aws.ToString(got.NextContinuationToken)
	page.Date, _ = middleware.GetServerTime(got.ResultMetadata)
	return page, nil
}

func (b *bucket) Put(ctx context.Context, key string, content *io.SectionReader, ifAbsent bool) error {
	input := &s3.PutObjectInput{Bucket: b.name, Key: &key, Body: content}
	if ifAbsent {
		input.IfNoneMatch = new("*")
	}
	_, err := b.client.PutObject(ctx, input, b.inRegion)
	return b.explain(err)
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: b.name, Key: &key}, b.inRegion)
	return b.explain(err)
}

func (b *bucket) StartParts(ctx context.Context, key string) (object.Parts, error) {
	started, err := b.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: b.name, Key: &key}, b.inRegion)
	if err != nil {
		return nil, b.explain(err)
	}
	return &multipart{bucket: b, key: &key, id: started.UploadId}, nil
}

type multipart struct {
	*bucket
	key, id *string
	tags    sync.Map // from a part's index to its ETag
}

func partNumber(index int) *int32 { return new(int32(index + 1)) }

func (m *multipart) Put(ctx context.Context, part object.Part) error {
	put, err := m.client.UploadPart(ctx, &s3.UploadPartInput{
		Bucket: m.name, Key: m.key, UploadId: m.id, PartNumber: partNumber(part.Index), Body: object.Section(part.Data),
	}, m.inRegion)
	if err == nil {
		m.tags.Store(part.Index, put.ETag)
	}
	return m.explain(err)
}

func (m *multipart) Complete(ctx context.Context, count int) error {
	parts := make([]types.CompletedPart, count)
	for i := range parts {
		tag, _ := m.tags.Load(i)
		parts[i] = types.CompletedPart{PartNumber: partNumber(i), ETag: tag.(*string)}
	}
	_, err := m.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: m.name, Key: m.key, UploadId: m.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	}, m.inRegion)
	return m.explain(err)
}

func (m *multipart) Abort(ctx context.Context) error {
	_, err := m.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: m.name, Key: m.key, UploadId: m.id}, m.inRegion)
	return m.explain(err)
}
