# Comuns. Toda linha pode usar { $product }.

email = E-mail
password = Senha
workspace = Espaço de trabalho
role = Função
role-viewer = Leitor
role-editor = Editor
role-admin = Administrador
role-operator = Operador
allow = Permitir
deny = Negar
try-again = Tentar novamente
sign-out = Sair
nav-admin = Administração
nav-skip = Ir para o conteúdo
nav-label = Principal
nav-home = Início

## Entrada

sign-in-title = Entrar
sign-in-lead = Use sua conta de { $product }.
sign-in-lead-client = Um aplicativo quer se conectar a { $product }. Em seguida, você verá o que ele pede.
sign-in-with = Continuar com { $provider }
sign-in-or = ou
sign-in-submit = Entrar
sign-in-help = Não tem conta ou esqueceu a senha? Peça um link ao administrador.

## Convites e redefinição de senha

link-invitation-title = Boas-vindas a { $product }
link-reset-title = Redefina sua senha
link-lead = Escolha a senha que você usará para entrar.
link-password = Nova senha
link-password-hint = Pelo menos 8 caracteres. Algumas palavras sem relação entre si funcionam bem.
link-submit = Salvar e entrar

## Contas vinculadas

nav-linked-accounts = Contas vinculadas
linked-lead = Seus assistentes usam estas contas suas ao acessar outros serviços pelo { $product }.
linked-none = Não há nenhuma. Se uma ferramenta precisar de uma conta, seu assistente lhe dará um link.
linked-service = Serviço
linked-state = Situação
linked-yes = Vinculada
linked-no = Não vinculada
linked-remove = Remover
linked-remove-hint = Remover uma conta apaga a chave ou os tokens dela aqui. Para cancelá-los também no serviço, use as configurações dele.
linked-ask-title = Vincule sua conta de { $source }
linked-ask = Seu assistente precisa dela para usar { $source } em seu nome.
linked-done-title = Sua conta de { $source } está vinculada
linked-done = Volte ao seu assistente e peça que ele tente de novo.
linked-origin = Usada em
linked-key = Chave de API
linked-key-hint = Ela é guardada com criptografia e não é entregue ao seu assistente.
linked-key-help = Encontre sua chave
linked-key-save = Salvar chave
linked-key-replace = Substituir chave
linked-again = Vincular de novo
problem-foreign-link-title = Este link não pode ser usado
problem-foreign-link = Ele foi criado para outra pessoa ou não funciona mais. Confira quem está conectado ou peça ao seu assistente que tente de novo.
problem-unfit-key-title = Isso não é uma chave
problem-unfit-key = Uma chave é uma só palavra, sem espaços, acentos nem ponto e vírgula. Copie-a de novo, sozinha.
problem-link-declined-title = Sua conta não foi vinculada
problem-link-declined = A vinculação foi cancelada ou recusada, e nada foi alterado.
problem-link-failed-title = A vinculação não está funcionando
problem-link-failed = O serviço não deu uma resposta válida. Se isso continuar, avise seu administrador.

## Consentimento

consent-title = Conectar “{ $client }” a { $product }?
consent-lead = Ele agirá em seu nome e nunca poderá fazer mais do que sua função permite.
consent-unnamed = Aplicativo sem nome
consent-verified = Domínio verificado: { $host }
consent-added = Adicionado pelo administrador
consent-unverified = Sem domínio verificado
consent-unverified-advice = Este aplicativo não foi verificado e escolheu o próprio nome. Só permita se você acabou de pedir que ele se conecte.
consent-local-advice = Qualquer programa neste dispositivo pode se passar por este aplicativo. Só permita se você acabou de pedir que ele se conecte.
consent-account = Sua conta
consent-endpoint = Endpoint
consent-destination = Leva você a
consent-this-device = neste dispositivo
consent-access = O que ele pode fazer
consent-read-only = Somente leitura
consent-everything = Tudo o que ele pede
consent-other-scope = Usar as ferramentas que exigem “{ $scope }”.
consent-switch = Usar outra conta

## Escopos. O id é scope- mais o nome do escopo, com - no lugar do que não for letra ou dígito.

scope-mcp-read = Consultar e ler seus dados.
scope-mcp-write = Criar, alterar e excluir seus dados.

## Início

home-title = Você entrou
home-lead = Conecte um assistente para que ele trabalhe em { $product } por você.
home-connect = Conectar um assistente
home-step-copy = Copie este endereço.
home-step-add = No seu assistente, adicione-o como conector ou servidor MCP.
home-step-allow = Quando o navegador abrir, confira o que o assistente pede e permita.
home-workspaces = Seu acesso

## Problemas

problem-signed-out-title = Sua sessão terminou
problem-signed-out = Entre novamente para continuar.
problem-stale-form-title = Esta página expirou
problem-stale-form = Nada foi alterado. Verifique se os cookies estão permitidos e tente novamente.
problem-wrong-password-title = Não foi possível entrar
problem-wrong-password = O e-mail ou a senha não confere.
problem-too-many-attempts-title = Muitas tentativas
problem-too-many-attempts = Aguarde 15 minutos ou use um navegador em que você já tenha entrado.
problem-unfit-password-title = Escolha outra senha
problem-unfit-password = A senha deve ter uma linha, com 8 a 1.024 caracteres.
problem-dead-link-title = Este link não funciona mais
problem-dead-link = Ele expirou ou já foi usado. Peça um novo ao administrador.
problem-stale-sign-in-title = Esta tentativa expirou
problem-stale-sign-in = Volte para onde você começou e tente novamente neste navegador.
problem-provider-declined-title = Você não entrou
problem-provider-declined = A entrada foi cancelada ou recusada. Volte para onde você começou para tentar novamente.
problem-provider-failed-title = Não é possível entrar agora
problem-provider-failed = O serviço de login não deu uma resposta válida. Se isso continuar, avise o administrador.
problem-not-admitted-title = Esta conta não tem acesso
problem-not-admitted = Você não pode usar { $product } com esta conta. Peça acesso ao administrador.
problem-no-workspace-title = Você precisa de um espaço de trabalho
problem-no-workspace = Você não está em um espaço de trabalho que possa ser usado aqui. Peça ao administrador para incluir você em um.
problem-unknown-client-title = Este aplicativo não é conhecido aqui
problem-unknown-client = Remova { $product } do aplicativo que trouxe você até aqui e adicione novamente.
problem-unknown-redirect-title = Este pedido não é seguro
problem-unknown-redirect = O aplicativo quer levar você a um endereço que não registrou, por isso nada foi compartilhado com ele.
problem-unfit-request-title = Este pedido não pode ser usado
problem-unfit-request = Nada foi compartilhado com o aplicativo. Quem o desenvolve precisará desta informação:
problem-bad-form-title = Não foi possível ler o envio
problem-bad-form = Volte, recarregue a página e tente novamente.
problem-forbidden-title = Você não pode fazer isso
problem-forbidden = Peça acesso ao administrador.
problem-not-found-title = Esta página não existe
problem-not-found = Confira o endereço.
problem-unavailable-title = Algo deu errado por aqui
problem-unavailable = { $product } não consegue responder agora. Tente novamente em instantes.
