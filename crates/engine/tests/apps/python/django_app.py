import sys

from django.conf import settings
from django.core.management import execute_from_command_line
from django.shortcuts import render
from django.urls import path

from fees import Loan

TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "DIRS": ["templates"]}]
settings.configure(DEBUG=True, SECRET_KEY="test", ROOT_URLCONF=__name__, TEMPLATES=TEMPLATES)
urlpatterns = [path("", lambda request: render(request, "home.html", {"rows": [Loan().fee(3)]}))]
execute_from_command_line(sys.argv)
