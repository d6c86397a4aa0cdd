package main

type actorCommands struct{}
