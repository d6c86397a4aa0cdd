package main

import "sitehub/internal/node"

type signInFlags struct{}

func (signInFlags) signIn() (node.SignIn, error) { return node.SignIn{}, nil }

type signInCommands struct{}
