package tools

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"

	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/web"
	"vikingbot/runtime/llm"
	"vikingbot/sandbox"
)

const (
	maxImages = 4
	// tokensPerPicture is the estimate for one, and its cost where the server reports none.
	tokensPerPicture = 4000
)

type imageArguments struct {
	Mode    string `json:"mode"`
	Prompt  string `json:"prompt"`
	Base    string `json:"base_image"`
	Mask    string `json:"mask"`
	Size    string `json:"size"`
	Quality string `json:"quality"`
	Count   int    `json:"n"`
	Send    *bool  `json:"send_to_user"`
}

// GenerateImage makes pictures on the operator's server, and keeps them in the
// turn's workspace. client downloads those that the server leaves elsewhere.
func GenerateImage(server configs.Credential, box *sandbox.Sandbox, client *web.Client) Tool {
	return New("generate_image", "Make or edit a picture, save it in the workspace and post it. base_image and mask are workspace files.", Acts,
		`{"mode":{"type":"string","enum":["generate","edit","variation"]},"prompt":{"type":"string"},
		"base_image":{"type":"string"},"mask":{"type":"string"},"size":{"type":"string","description":"WxH"},
		"quality":{"type":"string"},"n":{"type":"integer"},"send_to_user":{"type":"boolean","default":true}}`,
		func(ctx context.Context, turn identity.Turn, call Call, in imageArguments) (Result, error) {
			workspace := box.Workspace(turn)
			order, err := in.order(workspace)
			if err != nil {
				return Result{}, err
			}
			var pictures []identity.File
			if err := call.Tab.Pay(ctx, order.count*tokensPerPicture, func() (cost llm.Usage, err error) {
				pictures, cost.Completion, err = painter{server, client}.paint(ctx, order)
				return cost, err
			}); err != nil {
				return Result{}, fmt.Errorf("no picture was made: %w", err)
			}
			// The pictures are paid for, so a failure to save does not keep them from being posted.
			var report []string
			for _, picture := range pictures {
				name := path.Join("images", picture.Name)
				if err := workspace.WriteFile(name, picture.Data); err != nil {
					report = append(report, fmt.Sprintf("Could not save %s: %v.", name, err))
				} else {
					report = append(report, "Saved "+name)
				}
			}
			switch {
			case call.Desk == nil || in.Send != nil && !*in.Send:
				report = append(report, "Not posted.")
			case call.Desk.Post(ctx, "", pictures) != nil:
				report = append(report, "Posting failed.")
			default:
				report = append(report, "Posted here; do not send again.")
			}
			return Result{Text: strings.Join(report, "\n")}, nil
		})
}

// order checks the arguments and reads the files that they name.
func (in imageArguments) order(workspace sandbox.Workspace) (imageOrder, error) {
	// OpenAI has retired its endpoint for variations, so one is an edit.
	if in.Mode == "variation" {
		in.Prompt = strings.TrimSpace("Make a variation of this picture, with the same subject and style. " + in.Prompt)
	}
	switch {
	case in.Mode != "" && in.Mode != "generate" && in.Mode != "edit" && in.Mode != "variation":
		return imageOrder{}, errors.New(`"mode" must be generate, edit or variation`)
	case strings.TrimSpace(in.Prompt) == "":
		return imageOrder{}, errors.New(`"prompt" is missing`)
	case in.Base == "" && (in.Mode == "edit" || in.Mode == "variation" || in.Mask != ""):
		return imageOrder{}, errors.New(`"base_image" is missing`)
	case in.Count < 0 || in.Count > maxImages:
		return imageOrder{}, fmt.Errorf(`"n" must be from 1 to %d`, maxImages)
	}
	order := imageOrder{prompt: in.Prompt, size: in.Size, quality: in.Quality, count: cmp.Or(in.Count, 1), files: map[string]identity.File{}}
	for _, f := range []struct{ argument, field, name string }{{"base_image", "image", in.Base}, {"mask", "mask", in.Mask}} {
		if f.name == "" {
			continue
		}
		data, err := workspace.ReadFile(f.name)
		if err == nil {
			order.files[f.field], err = pictureFile(data)
		}
		if err != nil {
			return imageOrder{}, fmt.Errorf("%q cannot be used: %w", f.argument, err)
		}
	}
	return order, nil
}

// pictureFile gives data a new name that suits its format.
func pictureFile(data []byte) (identity.File, error) {
	kind := http.DetectContentType(data)
	format, ok := strings.CutPrefix(kind, "image/")
	if !ok {
		return identity.File{}, errors.New("it is not a picture")
	}
	return identity.File{Name: strings.ToLower(rand.Text()[:10]) + "." + format, Type: kind, Size: int64(len(data)), Data: data}, nil
}
