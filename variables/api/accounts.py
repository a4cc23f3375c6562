"""Routes for users, roles and tokens."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from variables import accounts, lookup, tokens
from variables.api.base import Endpoint, Reasoned, Serializer, Text, page_of, takes


class UserFields(Serializer):
    admin = serializers.BooleanField(required=False)
    roles = serializers.DictField(
        child=serializers.ChoiceField(list(accounts.ROLES), allow_null=True),
        required=False,
        help_text="By project code. In a change, null takes a role away.",
    )


class UserSerializer(UserFields):
    username = serializers.CharField()
    active = serializers.BooleanField()


class NewUser(UserFields, Reasoned):
    username = serializers.CharField()
    password = Text(required=False, max_length=1000)


class UserChange(UserFields, Reasoned):
    active = serializers.BooleanField(required=False)
    password = Text(required=False, max_length=1000)


class TokenFields(Serializer):
    name = serializers.CharField()
    user = serializers.CharField(required=False, help_text="An admin may name another user.")
    project = serializers.CharField(required=False, allow_null=True)
    context = serializers.CharField(required=False, allow_null=True)
    read_only = serializers.BooleanField(default=False)


class TokenSerializer(TokenFields):
    id = serializers.IntegerField()
    expires_at = serializers.DateTimeField()


class IssuedToken(TokenSerializer):
    token = serializers.CharField(help_text="Shown only this once.")


class NewToken(TokenFields):
    days = serializers.IntegerField(default=90, min_value=1, max_value=tokens.MAX_DAYS)


class Users(Endpoint):
    @extend_schema(operation_id="users_list", responses=page_of(UserSerializer))
    def get(self, request: Request) -> Response:
        """Every user, with their roles."""
        return self.whole(map(accounts.described, accounts.users(self.actor)))

    @extend_schema(request=NewUser, responses={201: UserSerializer})
    def post(self, request: Request) -> Response:
        """Creates a user."""
        return Response(accounts.described(accounts.create_user(self.actor, **self.body(NewUser))), 201)


class OneUser(Endpoint):
    @extend_schema(request=UserChange, responses=UserSerializer)
    def patch(self, request: Request, username: str) -> Response:
        """Changes what is given."""
        user = accounts.change_user(self.actor, accounts.get(self.actor, username), **self.body(UserChange))
        return Response(accounts.described(user))

    @takes(Reasoned, responses={204: None})
    def delete(self, request: Request, username: str) -> Response:
        """Deletes a user. The audit trail keeps their name."""
        accounts.delete_user(self.actor, accounts.get(self.actor, username), **self.query)
        return Response(status=204)


class Tokens(Endpoint):
    @extend_schema(responses=page_of(TokenSerializer))
    def get(self, request: Request) -> Response:
        """Your tokens. An admin gets everyone's."""
        return self.whole(map(tokens.described, tokens.visible(self.actor)))

    @extend_schema(request=NewToken, responses={201: IssuedToken})
    def post(self, request: Request) -> Response:
        """Issues a token, perhaps narrowed to a project, a context or reading."""
        body = self.body(NewToken)
        for key, find in (("user", accounts.get), ("project", lookup.project), ("context", lookup.context)):
            body[key] = find(self.actor, body[key]) if body.get(key) else None
        token, text = tokens.create(self.actor, **body)
        return Response(tokens.described(token) | {"token": text}, 201)


class OneToken(Endpoint):
    @takes(Reasoned, responses={204: None})
    def delete(self, request: Request, id: int) -> Response:
        """Revokes a token at once."""
        tokens.revoke(self.actor, id, **self.query)
        return Response(status=204)
