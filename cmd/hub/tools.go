package main

type toolCommands struct{}
