"""Pieces of profiles."""

import json

BILIARY = '[[study]]\nrecords = "biliary.csv"\ndisease = "state=intrahepatic"\ncount = "children"\n'


def table(question, tp=45, fn=5, fp=4, tn=46):
    return f"[[study]]\nquestion = {json.dumps(question)}\ntp = {tp}\nfn = {fn}\nfp = {fp}\ntn = {tn}\n"
